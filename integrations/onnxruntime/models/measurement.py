"""Measures one model on one number of threads."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from typing import Any

from timing import machine
from timing.alternation import Budget, Lane, Order, alternate

from .agreement import relative_difference, top_classes
from .catalogue import Model
from .contenders import EXTRAS, Contender, Setup
from .errors import RunError
from .result import Result
from .rounding import Rounding
from .session import Cost
from .shares import Shares, shares_of
from .speed import summarise
from .worker import SessionWorker, start_worker

BLOCK_SECONDS = 0.04
FEWEST_ROUNDS = 3  # of all launches together

Workers = dict[Contender, SessionWorker]


@dataclass(frozen=True)
class Plan:
    extras: tuple[Contender, ...]
    seconds: float
    # Where its memory happens to lie makes a process faster or slower for as long as it lives.
    launches: int
    profiles: bool


def reference_outputs(setup: Setup) -> list[Any]:
    plain = replace(setup, contender=Contender.ONNXRUNTIME, threads=1, is_optimised=False)
    with start_worker(plain) as reference:
        return list(reference.call("outputs"))


def _median_cost(costs: list[Cost]) -> Cost:
    return Cost(
        median(cost.creation_seconds for cost in costs),
        median(cost.first_run_seconds for cost in costs),
        round(median(cost.peak_bytes for cost in costs)),
    )


def _profile(workers: Workers) -> Shares:
    pair = workers[Contender.ONNXRUNTIME], workers[Contender.PLUGIN]
    for worker in pair:
        worker.unpin()  # a new session's threads would inherit one core
    return shares_of(*(worker.call("profile") for worker in pair))


class _Launches:
    """Gathers the samples of successive sets of processes."""

    def __init__(self, setup: Setup, plan: Plan) -> None:
        self._setup, self._plan = setup, plan
        self._contenders = [each for each in Contender if each not in EXTRAS or each in plan.extras]
        self.rounds: dict[Contender, list[float]] = defaultdict(list)
        self.outputs: dict[Contender, list[list[Any]]] = defaultdict(list)
        self.costs: dict[Contender, list[Cost]] = defaultdict(list)
        self.absences: list[str] = []
        self.shares: Shares | None = None

    def run(self) -> None:
        launches = self._plan.launches
        budget = Budget(self._plan.seconds / launches, -(-FEWEST_ROUNDS // launches))
        for launch in range(launches):
            with ExitStack() as stack:
                workers = self._start(stack)
                self._time(workers, budget)
                # Only now, since its session would count in the peak memory.
                if self._plan.profiles and launch == 0:
                    self.shares = _profile(workers)

    def _start(self, stack: ExitStack) -> Workers:
        """An extra contender that cannot start at all does not cost the others their figures."""
        workers = {}
        for contender in self._contenders:
            worker = stack.enter_context(start_worker(replace(self._setup, contender=contender)))
            try:
                self.outputs[contender] += [worker.call("outputs")]
                workers[contender] = worker
            except RunError as error:
                if contender not in EXTRAS or contender in self.rounds:
                    raise
                self.absences.append(str(error))
        self._contenders = list(workers)
        return workers

    def _time(self, workers: Workers, budget: Budget) -> None:
        cpus = machine.choose_cpus(self._setup.threads)
        for worker in workers.values():
            worker.pin(cpus)
        lanes = [Lane(partial(each.call, "time_block", BLOCK_SECONDS)) for each in workers.values()]
        alternate(lanes, budget, Order.FIXED if len(lanes) == 2 else Order.REVERSING)
        for (contender, worker), lane in zip(workers.items(), lanes):
            self.rounds[contender] += lane.samples
            self.outputs[contender].append(worker.call("outputs"))  # now from reused buffers
            self.costs[contender].append(worker.call("cost"))


def measure(
    model: Model, setup: Setup, plan: Plan, expected: list[Any], rounding: Rounding | None
) -> Result:
    """Every contender's setup is derived from `setup`."""
    launches = _Launches(setup, plan)
    launches.run()
    outputs = launches.outputs
    top = partial(top_classes, count=model.compared_classes)
    return Result(
        model=model.name,
        family=model.family,
        weights=model.weights,
        input_shapes={name: tensor.shape for name, tensor in setup.inputs.items()},
        threads=setup.threads,
        differences={
            contender: max(relative_difference(each, expected) for each in outputs[contender])
            for contender in launches.rounds
        },
        same_top_classes=(
            all(top(each) == top(expected) for each in outputs[Contender.PLUGIN])
            if model.compared_classes
            else None
        ),
        shares=launches.shares,
        timing=summarise(launches.rounds),
        costs={contender: _median_cost(costs) for contender, costs in launches.costs.items()},
        absences=launches.absences,
        rounding=rounding,
    )
