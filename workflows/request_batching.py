"""Concurrent requests in one call to the model."""

from __future__ import annotations

import asyncio
import itertools
from collections import deque
from collections.abc import Callable, Sequence

from .rest_requests import Columns

BATCH_ROWS = 256


def rows_in(columns: Columns) -> int:
    """How many rows there are."""
    return len(next(iter(columns.values())))


def sliced(columns: Columns, start: int, stop: int) -> Columns:
    """Some of the rows."""
    return {name: values[start:stop] for name, values in columns.items()}


def _joined(parts: Sequence[Columns]) -> Columns:
    return {name: [value for part in parts for value in part[name]] for name in parts[0]}


class Batcher:
    """The requests that arrive during one call make up the next, so none waits for a timer.

    `run` must give each row an answer that does not depend on the other rows.
    """

    def __init__(self, run: Callable[[Columns], Columns]) -> None:
        self._run = run
        self._waiting: deque[tuple[Columns, asyncio.Future[Columns]]] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def __call__(self, inputs: Columns) -> Columns:
        """The outputs for one request. A large one goes in pieces, with others in between."""
        if (size := rows_in(inputs)) > BATCH_ROWS:
            starts = range(0, size, BATCH_ROWS)
            return _joined([await self(sliced(inputs, i, i + BATCH_ROWS)) for i in starts])
        self._waiting.append((inputs, answer := asyncio.get_running_loop().create_future()))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await answer

    async def _work(self) -> None:
        while self._waiting:
            batch, room = [], BATCH_ROWS
            while self._waiting and (room := room - rows_in(self._waiting[0][0])) >= 0:
                batch.append(self._waiting.popleft())
            results = await asyncio.to_thread(self._each, [inputs for inputs, _ in batch])
            for (_, answer), result in zip(batch, results, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)

    def _each(self, requests: list[Columns]) -> list[Columns | Exception]:
        """A failed batch is halved until the failure belongs to one request."""
        try:
            outputs = self._run(_joined(requests))
        except Exception as error:
            if not (half := len(requests) // 2):
                return [error]
            return self._each(requests[:half]) + self._each(requests[half:])
        edges = itertools.accumulate(map(rows_in, requests), initial=0)
        return [sliced(outputs, start, stop) for start, stop in itertools.pairwise(edges)]
