"""What a worker process measures of its session, whichever runtime holds it."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Run = Callable[[], list[Any]]
# Cold caches and a sleeping pool are lost in a run of this length.
LONG_RUN_SECONDS = 0.1


@dataclass(frozen=True)
class Cost:
    creation_seconds: float
    first_run_seconds: float
    peak_bytes: int  # resident, over what the process held before it made the session


def _memory_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) << 10 for line in lines if line.startswith(f"{field}:"))


class Session:
    """The public methods are what a Worker can call. Load the runtime's libraries beforehand."""

    def __init__(self, create: Callable[[], Run]) -> None:
        self._bytes_before = _memory_bytes("VmRSS")
        start = time.perf_counter()
        self._run = create()
        self._creation_seconds = time.perf_counter() - start
        self._first_run_seconds = self._timed_run()

    def outputs(self) -> list[Any]:
        """Those of the latest run."""
        return self._outputs

    def cost(self) -> Cost:
        peak_bytes = _memory_bytes("VmHWM") - self._bytes_before
        return Cost(self._creation_seconds, self._first_run_seconds, peak_bytes)

    def time_block(self, seconds: float) -> float:
        """The median time of the runs in a block of about this length, and of at least one."""
        if self._latest_seconds < LONG_RUN_SECONDS:
            self._timed_run()  # refills the caches and wakes the pool after the rival's turn
        end = time.perf_counter() + seconds
        times = [self._timed_run()]
        while time.perf_counter() < end:
            times.append(self._timed_run())
        return statistics.median(times)

    def _timed_run(self) -> float:
        self._outputs: list[Any] = []  # so that the run can reuse their memory
        start = time.perf_counter()
        self._outputs = self._run()
        self._latest_seconds: float = time.perf_counter() - start
        return self._latest_seconds
