"""TF Serving's REST protocol as an ASGI application."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from ..core.errors import quote
from .rest_requests import read
from .rest_values import Refused, parse
from .servable import Servable

_MODEL = r"/v1/models/(?P<name>[^/:?]+)(?:/versions/(?P<version>[0-9]{1,18}))?"
_ROUTES = {
    "GET": re.compile(_MODEL + r"(?:/(?P<action>metadata))?"),
    "POST": re.compile(_MODEL + r":(?P<action>predict|classify|regress)"),
}
_Receive = Callable[[], Awaitable[Any]]


@dataclass
class RestApp:
    """Every answer is JSON, and an error is `{"error": message}`."""

    servable: Servable
    name: str
    max_body: int

    async def __call__(self, scope: Any, receive: _Receive, send: Callable[[Any], Any]) -> None:
        try:
            status, answer = 200, await self._answer(scope, receive)
        except Refused as refusal:
            status, answer = refusal.status, {"error": str(refusal)}
        except Exception:
            logging.getLogger("uvicorn.error").exception("A request failed")
            status, answer = 500, {"error": "the model failed; see the server's log"}
        body = json.dumps(answer).encode()
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _answer(self, scope: Any, receive: _Receive) -> dict[str, Any]:
        if (action := self._action(scope)) is None:
            return self._status()
        if action == "metadata":
            return self._metadata()
        request = read(action, parse(await self._body(scope, receive)), self.servable.signatures)
        return request.answer(await self.servable.outputs(request))

    def _action(self, scope: Any) -> str | None:
        query, route = scope["query_string"], _ROUTES.get(scope["method"])
        path = (scope["raw_path"] + (query and b"?" + query)).decode("latin-1")
        if not (route and (found := route.fullmatch(path))):
            base = f"/v1/models/{self.name}"
            raise Refused(
                f"cannot {scope['method']} {quote(path)}; expected GET {base} or {base}/metadata, "
                f"or POST {base}:predict, :classify or :regress",
                400 if path.startswith("/v1/") else 404,
            )
        if (name := unquote(found["name"])) != self.name:
            raise Refused(f"there is no model {quote(name)}; this is {quote(self.name)}", 404)
        if found["version"] and int(found["version"]) != (version := self.servable.version):
            raise Refused(f"version {found['version']} is not served, only {version}", 404)
        return found["action"]

    async def _body(self, scope: Any, receive: _Receive) -> bytes:
        """Stops reading at the limit, whether or not the client said how much would come."""
        announced = int(dict(scope["headers"]).get(b"content-length", 0))
        chunks, size = [], 0
        while max(size, announced) <= self.max_body:
            if (message := await receive())["type"] == "http.disconnect":
                raise Refused("the connection closed before the body ended")
            chunks.append(message.get("body", b""))
            size += len(chunks[-1])
            if not message.get("more_body") and size <= self.max_body:
                return b"".join(chunks)
        limit = f"{self.max_body:,} bytes (--max-body-mb)"
        raise Refused(f"the body is larger than the limit of {limit}", 413)

    def _status(self) -> dict[str, Any]:
        state = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
        return {"model_version_status": [{"version": str(self.servable.version), **state}]}

    def _metadata(self) -> dict[str, Any]:
        from google.protobuf.json_format import MessageToDict

        signatures = {
            name: MessageToDict(
                definition,
                always_print_fields_with_no_presence=True,
                preserving_proto_field_name=True,
            )
            for name, definition in sorted(self.servable.contract.definitions.items())
        }
        spec = {"name": self.name, "signature_name": "", "version": str(self.servable.version)}
        return {"model_spec": spec, "metadata": {"signature_def": {"signature_def": signatures}}}
