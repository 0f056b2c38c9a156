"""Checks each of a peer's candidates, and races them to find its fastest."""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from .errors import UnsupportedError
from .native import Array
from .problem import Problem
from .program import Candidate, Peer, Setup
from .sampling import Conditions, Sampler

FLOAT_TOLERANCE = 1e-3  # of the largest output: loose enough for any Winograd tile
CODE_TOLERANCE = 1

# After each round of a race, how much slower than the leader a candidate may be and go on.
RACE_MARGINS = (2.2, 1.6, 1.3, 1.2, 1.1, 1.0)
# One call is noisy, and cold weights can reverse a warm order.
FIRST_CALL_MARGIN = 4.0
START_UP_SECONDS = 0.03
RACE_SAMPLE_SECONDS = 0.001

# A small layer is repeated within one call to about this length, while its weights stay small.
REPEATED_SECONDS = 200e-6
REPEATED_WEIGHT_BYTES = 64 << 10
MOST_REPEATS = 32


@dataclass
class Entrant:
    candidate: Candidate
    sampler: Sampler
    error: float  # in codes, or as a share of the largest output
    is_right: bool
    samples: list[float] = field(default_factory=list)


def output_error(output: Array, expected: Array) -> float:
    if expected.dtype != np.float32:
        return float(np.abs(output.astype(np.int16) - expected).max())
    with np.errstate(invalid="ignore"):
        difference = np.abs(np.where(output == expected, 0, output - expected)).max()
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=1e-30)
    return float(np.nan_to_num(difference / largest, nan=math.inf, posinf=math.inf))


def wait_for_threads_to_sleep() -> None:
    pause, most_pauses = 0.002, 100
    for _ in range(most_pauses):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 4:
            return


class Selection:
    """`expected` is padfuse's output, or else becomes that of the first candidate to run."""

    def __init__(
        self, peer: Peer, problem: Problem, conditions: Conditions, expected: Array | None
    ) -> None:
        self.peer, self.problem, self.conditions = peer, problem, conditions
        self.expected = expected
        self.shortest_right_call = math.inf
        self.trial = replace(conditions, sample_seconds=RACE_SAMPLE_SECONDS)

    def winners(self) -> list[Entrant]:
        """The fastest that is right, and the fastest that is wrong if no right one beats it."""
        entrants = self._checked_entrants()
        entrants = self._within(entrants, FIRST_CALL_MARGIN)
        for entrant in entrants:
            self._prepare_for_timing(entrant)
        for margin in RACE_MARGINS:
            if len(entrants) > 1:
                for entrant in entrants:
                    self._rest()
                    entrant.samples.append(entrant.sampler.sample())
                entrants = self._within(entrants, margin)
        for entrant in entrants:
            entrant.sampler.conditions = self.conditions
        return entrants

    def _checked_entrants(self) -> list[Entrant]:
        self.peer.check_quantisation(self.problem)
        entrants, reason = [], "no optimised kernel"
        for candidate in self.peer.candidates(self.problem):
            try:
                entrants.append(self._checked(candidate))
            except UnsupportedError as refusal:
                reason = str(refusal)
        if not entrants:
            raise UnsupportedError(reason)
        return entrants

    def _checked(self, candidate: Candidate) -> Entrant:
        self._rest()
        program = candidate.build(Setup(self.conditions.threads))
        sampler = Sampler(program, self.trial)
        # A first call also maps pages and starts threads, but that cannot explain every delay.
        if sampler.shortest_call < FIRST_CALL_MARGIN * self.shortest_right_call + START_UP_SECONDS:
            sampler.shortest_call = min(sampler.shortest_call, program.seconds(1))
        output = candidate.problem.restore(program.output())
        if self.expected is None:
            self.expected = output
        error = output_error(output, self.expected)
        tolerance = CODE_TOLERANCE if self.problem.is_quantised else FLOAT_TOLERANCE
        if error <= tolerance:
            self.shortest_right_call = min(self.shortest_right_call, sampler.shortest_call)
        return Entrant(candidate, sampler, error, is_right=error <= tolerance)

    def _prepare_for_timing(self, entrant: Entrant) -> None:
        program = entrant.sampler.program
        copies = self._copies(entrant.sampler.shortest_call)
        if copies > 1:
            program.close()
            program = entrant.candidate.build(Setup(self.conditions.threads, copies))
        overhead = self.peer.overhead(self.problem, copies)
        entrant.sampler = Sampler(program, self.trial, copies, overhead)

    def _copies(self, call_seconds: float) -> int:
        if self.conditions.is_cold:
            return self.conditions.cold_copies
        if not self.peer.repeats_small_layers:
            return 1
        for_weights = REPEATED_WEIGHT_BYTES // max(self.problem.weights.nbytes, 1)
        return max(1, min(MOST_REPEATS, for_weights, int(REPEATED_SECONDS / call_seconds)))

    def _rest(self) -> None:
        if self.peer.has_private_threads and self.conditions.threads > 1:
            wait_for_threads_to_sleep()

    @staticmethod
    def _within(entrants: list[Entrant], margin: float) -> list[Entrant]:
        """Closes the rest. A wrong entrant never knocks out a right one."""

        def best(entrant: Entrant) -> float:
            return min(entrant.samples, default=entrant.sampler.shortest_call)

        kept: list[Entrant] = []
        for entrant in sorted(entrants, key=best):
            rivals = [other for other in kept if other.is_right or not entrant.is_right]
            if not rivals or best(entrant) < margin * best(rivals[0]):
                kept.append(entrant)
            else:
                entrant.sampler.close()
        return kept
