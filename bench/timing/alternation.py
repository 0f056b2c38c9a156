"""Samples rivals in turns, so that a change in the machine's speed affects them all."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from statistics import median


class Order(Enum):
    """No one order suits both two rivals and many.

    A fixed order lets a drift favour the same lanes in every round, and more so the further apart
    they are. Reversing it cancels that, but gives the lane at each end two turns in a row.

    Among many lanes the distance is what matters, since all but the ends follow a rival either
    way. Two lanes are always neighbours, but both are ends: in every round one would find its own
    data in the caches and the other would not. Their ratios would fall into two clusters, with the
    median anywhere between.
    """

    FIXED = auto()
    REVERSING = auto()


@dataclass(frozen=True)
class Budget:
    """The limits on the rounds come before the time."""

    seconds: float
    fewest_rounds: int
    most_rounds: float = math.inf


@dataclass
class Lane:
    """Is dropped for good once `sample` gives None, so `samples[i]` is always from round i."""

    sample: Callable[[], float | None]
    samples: list[float] = field(default_factory=list)
    is_dropped: bool = False


def alternate(
    lanes: Sequence[Lane],
    budget: Budget,
    order: Order,
    after_round: Callable[[int], None] | None = None,
) -> None:
    """Runs whole rounds. `after_round` is told how many are done, and may drop lanes."""
    deadline = time.monotonic() + budget.seconds
    turns, rounds = list(lanes), 0
    while rounds < budget.fewest_rounds or (
        rounds < budget.most_rounds and time.monotonic() < deadline
    ):
        for lane in turns:
            sample = None if lane.is_dropped else lane.sample()
            if sample is None:
                lane.is_dropped = True
            else:
                lane.samples.append(sample)
        rounds += 1
        if after_round:
            after_round(rounds)
        if order is Order.REVERSING:
            turns.reverse()


def ratios(numerator: Sequence[float], denominator: Sequence[float]) -> list[float]:
    """One for each round in which both were sampled."""
    return [a / b for a, b in zip(numerator, denominator, strict=False)]


def median_ratio(numerator: Sequence[float], denominator: Sequence[float]) -> float:
    """Samples of one round met the same noise, so their ratio is steadier than either."""
    return median(ratios(numerator, denominator))
