"""The socket, and uvicorn on it."""

from __future__ import annotations

import ipaddress
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..core.errors import HeadwaterError, quote
from ..core.extras import needs
from .rest_app import RestApp
from .servable import Servable


class Server:
    """Takes its port before it loads the model, and accepts connections only once that is warm."""

    def __init__(
        self, load: Callable[[], Servable], host: str, port: int, name: str, max_body: int
    ) -> None:
        uvicorn = needs("serve", "uvicorn")
        if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]*", name):
            expected = "a name of letters, digits, '_', '.' and '-'"
            raise HeadwaterError(f"expected {expected}, found {quote(name)}")
        with _listening(host, port):
            family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            # With the protocol left at 0, asyncio would not turn off Nagle's delay.
            self._socket = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        try:
            with _listening(host, port):
                if not hasattr(socket, "SO_EXCLUSIVEADDRUSE"):  # Windows would share the port
                    self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                self._socket.bind(address)
            self.servable = load()
            with _listening(host, port):
                self._socket.listen()
        except BaseException:
            self._socket.close()
            raise
        bound, port = self._socket.getsockname()[:2]
        self.is_private = ipaddress.ip_address(bound).is_loopback
        self.url = f"http://{f'[{bound}]' if ':' in bound else bound}:{port}/v1/models/{name}"
        config = uvicorn.Config(
            RestApp(self.servable, name, max_body),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than clients and proxies keep an idle connection
            timeout_graceful_shutdown=10,
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        """Answer until `stop`, Ctrl-C or SIGTERM, and then finish the requests under way."""
        with self._socket:
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        """Make `run` return. Any thread may call this."""
        self._uvicorn.should_exit = True


@contextmanager
def _listening(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise HeadwaterError(f"cannot listen on {quote(host)}, port {port}: {reason}") from None
