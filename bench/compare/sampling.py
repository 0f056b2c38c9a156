"""Takes one sample of a program's time, in the same way for every contender."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from timing.machine import last_level_cache_bytes

from .native import Array
from .program import Program

# Beside a call this long, filling the caches takes no time worth a second call.
SECONDS_NEEDING_NO_WARM_UP = 0.05
# A cache does not always drop its oldest line, so one cache's worth of reads would leave some.
EVICTION_SWEEP_IN_CACHES = 3
OVERHEAD_TRIES = 5


@dataclass(frozen=True)
class Conditions:
    threads: int
    is_cold: bool
    sample_seconds: float
    cold_copies: int = 1


@cache
def _eviction_buffer() -> Array:
    return np.ones(EVICTION_SWEEP_IN_CACHES * last_level_cache_bytes() // 8, np.uint64)


class Sampler:
    """Owns its programs. `overhead` makes the same calls as `program`, with no work in them."""

    def __init__(
        self,
        program: Program,
        conditions: Conditions,
        copies: int = 1,
        overhead: Program | None = None,
    ) -> None:
        self.program, self.overhead = program, overhead
        self.conditions, self.copies = conditions, copies
        self.shortest_call = program.seconds(1)

    def sample(self) -> float:
        """Seconds for one layer."""
        seconds = self._cold_call() if self.conditions.is_cold else self._warm_call()
        # Noise in the overhead must not make a tiny layer free.
        return max(seconds - self._overhead_seconds(), seconds / 10) / self.copies

    def close(self) -> None:
        self.program.close()
        if self.overhead:
            self.overhead.close()

    def _warm_call(self) -> float:
        if self.shortest_call < SECONDS_NEEDING_NO_WARM_UP:
            # Refills the caches and wakes the threads. Caches take a few passes to settle.
            self.shortest_call = min(self.shortest_call, self.program.seconds(1))
            self.program.seconds(int(self.conditions.sample_seconds / 2 / self.shortest_call) or 1)
        return self.program.seconds(math.ceil(self.conditions.sample_seconds / self.shortest_call))

    def _cold_call(self) -> float:
        _eviction_buffer().max()
        if self.overhead:
            self.overhead.seconds(2)  # the way into the library is not what should be cold
        return self.program.seconds(1)

    def _overhead_seconds(self) -> float:
        if not self.overhead:
            return 0.0
        return float(np.median([self.overhead.seconds(2) for _ in range(OVERHEAD_TRIES)]))
