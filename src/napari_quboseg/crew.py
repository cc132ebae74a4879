"""Slices of one piece of work, spread over the cores."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import zip_longest
from threading import RLock
from typing import Any, Self

WORTH_THREADS = 1 << 17
"""The fewest nodes or pixels for which a second thread pays."""
MOST_THREADS = 8
_cores = RLock()
"""Held by the thread whose crew has the cores. Crews of other threads, as in a chunked run, work alone meanwhile."""


class Crew:
    """Runs kernels side by side, and calls `poll` on the caller's thread after each, so that it can cancel by raising.

    The slices depend on the input alone and share nothing that they write, so the cores never change the result.
    """

    def __init__(self, n_nodes: int, poll: Callable[[], None]) -> None:
        self.poll = poll
        self._threads = min(os.cpu_count() or 1, MOST_THREADS) if n_nodes >= WORTH_THREADS else 1
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        if self._threads > 1 and _cores.acquire(blocking=False):
            self._pool = ThreadPoolExecutor(self._threads, "quboseg-crew")
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool is not None:
            _cores.release()
            self._pool.shutdown(cancel_futures=True)

    def run(
        self, work: Callable[..., Any], slices: Iterable[tuple[Any, ...]], after: Sequence[Sequence[int]] = ()
    ) -> list[Any]:
        """Return `work(*arguments)` for each slice. `after` lists the earlier slices that each must wait for."""
        slices, results = list(slices), []
        in_turn = len(after) > 1 and all(index in earlier for index, earlier in enumerate(after[1:]))
        if self._pool is None or len(slices) < 2 or in_turn:
            answers = (work(*arguments) for arguments in slices)
        else:
            futures: list[Future[Any]] = []
            for arguments, earlier in zip_longest(slices, after, fillvalue=()):
                futures.append(self._pool.submit(_once_done, [futures[index] for index in earlier], work, arguments))
            answers = (future.result() for future in futures)
        for answer in answers:
            results.append(answer)
            self.poll()
        return results

    def over_spans(self, work: Callable[[slice], Any], length: int, step: int, start: int = 0) -> list[Any]:
        """Return `work(span)` for each span of at most `step` from `start` to `length`."""
        return self.run(work, ((slice(at, min(at + step, length)),) for at in range(start, length, step)))


def _once_done(earlier: list[Future[Any]], work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    for future in earlier:
        future.result()
    return work(*arguments)
