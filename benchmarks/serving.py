"""Load `headwater serve` and a plain FastAPI endpoint with one-row clients, one after the other.

    python benchmarks/serving.py [--seconds 60] [--clients 32] [--model FOLDER --rows FILE]

By default it trains the network of `configs/adult.yaml` and sends Adult's test rows. Both servers
run the same SavedModel in one process, on uvicorn with uvloop and httptools and no access log.
Every answer is compared with `model.predict`. Needs `fastapi` and the `serve` extra.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import math
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
Case = tuple[dict[str, Any], Any, list[float]]
"""A row, its prediction, and its probabilities if it has any."""


def plain_endpoint(export: str, style: str) -> None:
    """The peer. `def` runs in FastAPI's thread pool, as its manual advises for blocking work;
    `async` calls the model on the event loop, which saves the switch between threads.
    """
    import tensorflow as tf
    import uvicorn
    from fastapi import FastAPI
    from fastapi.responses import JSONResponse

    loaded = tf.saved_model.load(export)
    signature = loaded.signatures["serving_default"]
    dtypes = {spec.name: spec.dtype for spec in signature.structured_input_signature[1].values()}

    def threaded(body: dict) -> Any:
        rows = body["instances"]
        outputs = signature(**{k: tf.constant([r[k] for r in rows], t) for k, t in dtypes.items()})
        arrays = {name: tensor.numpy() for name, tensor in outputs.items()}
        lists = {k: (a.astype(str) if a.dtype == object else a).tolist() for k, a in arrays.items()}
        answers = [{name: values[i] for name, values in lists.items()} for i in range(len(rows))]
        return JSONResponse({"predictions": answers})

    async def inline(body: dict) -> Any:
        return threaded(body)

    app = FastAPI()
    app.post("/predict", response_model=None)(inline if style == "async" else threaded)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/predict", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


def prepare(model_folder: str | None, rows: str, export: Path) -> list[Case]:
    """Export the model, and work out the right answers without the export."""
    import pandas as pd

    import headwater as hw

    if model_folder:
        model = hw.load(model_folder)
    else:
        model = hw.from_config(CONFIGS / "adult.yaml", ["training.epochs=2"]).fit(verbose=False)
    inputs, frame = model.export(export)["inputs"], pd.read_csv(rows, nrows=2_000)
    sent = pd.DataFrame(
        {
            spec["name"]: frame[column].astype(float)
            if spec["dtype"] == "float64"
            else frame[column].fillna("").astype(str)
            for column, spec in inputs.items()
        }
    )
    right = model.predict(frame)
    chances = right.filter(regex="^probability_").to_numpy().tolist()
    return list(zip(sent.to_dict("records"), right["prediction"].tolist(), chances, strict=True))


def is_right(body: bytes, case: Case) -> bool:
    """Whether an answer has the row's own prediction and probabilities."""
    (answer,), (_, prediction, chances) = json.loads(body)["predictions"], case
    if isinstance(prediction, float):
        found = answer["prediction"] if isinstance(answer, dict) else answer
        return math.isclose(found, prediction, rel_tol=1e-4, abs_tol=1e-5)
    pairs = zip(answer.get("probabilities", []), chances, strict=True)
    return answer["prediction"] == prediction and all(abs(a - b) < 1e-5 for a, b in pairs)


async def load(url: str, cases: list[Case], clients: int, seconds: float) -> dict[str, float]:
    """Each client keeps one connection, and sends its next row when it has checked the last.

    It writes ready-made bytes, since an HTTP library would take much of the server's machine.
    """
    address, latencies, counts = urlsplit(url), [], {"wrong": 0, "failed": 0}
    head = f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\n".encode()
    head += b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    bodies = (json.dumps({"instances": [row]}).encode() for row, *_ in cases)
    requests = [head % len(body) + body for body in bodies]

    async def client(number: int) -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        while (sent := time.perf_counter()) < start + seconds:
            number = (number + clients) % len(cases)
            writer.write(requests[number])
            header = await reader.readuntil(b"\r\n\r\n")
            size = int(header.partition(b"content-length:")[2].partition(b"\r")[0])
            body = await reader.readexactly(size)
            latencies.append(time.perf_counter() - sent)
            if not header.startswith(b"HTTP/1.1 200"):
                counts["failed"] += 1
            elif not is_right(body, cases[number]):
                counts["wrong"] += 1
        writer.close()

    start = time.perf_counter()
    await asyncio.wait_for(asyncio.gather(*map(client, range(clients))), seconds + 60)
    return {
        "answers": len(latencies),
        "per_second": round(len(latencies) / (time.perf_counter() - start)),
        "median_ms": round(1e3 * statistics.median(latencies), 1),
        "p99_ms": round(1e3 * statistics.quantiles(latencies, n=100)[-1], 1),
        **counts,
    }


def measure(contender: str, export: Path, cases: list[Case], arguments: Any) -> dict[str, float]:
    """Start a server, load it for a second that does not count, and then for the full time."""
    import uvloop

    if contender == "headwater":
        command, suffix = ["-m", "headwater", "serve", export, "--port", "0"], ":predict"
    else:
        command, suffix = [__file__, "--peer", export, contender.partition("-")[2]], ""
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1] + suffix
            uvloop.run(load(url, cases, arguments.clients, 1))
            return uvloop.run(load(url, cases, arguments.clients, arguments.seconds))
        finally:
            server.terminate()


def main() -> None:
    """Print a line for each server, and fail if any answer was wrong or an error."""
    contenders = ["headwater", "fastapi-def", "fastapi-async"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--model", help="a model folder")
    parser.add_argument("--rows", default=str(CONFIGS / "data" / "adult-test.csv.gz"))
    parser.add_argument("--only", nargs="+", choices=contenders, default=contenders)
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        return plain_endpoint(*arguments.peer)
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        cases = prepare(arguments.model, arguments.rows, export := Path(scratch) / "export")
        for contender in arguments.only:
            results[contender] = measure(contender, export, cases, arguments)
            print(contender, json.dumps(results[contender]), flush=True)
    rates = {name: result["per_second"] for name, result in results.items()}
    if (own := rates.pop("headwater", None)) and rates:
        print(f"{own / max(rates.values()):.1f} times the faster peer")
    sys.exit(any(result["wrong"] or result["failed"] for result in results.values()))


if __name__ == "__main__":
    main()
