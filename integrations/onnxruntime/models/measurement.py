"""Measures one model on one number of threads."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from timing import machine
from timing.alternation import Budget, Lane, Order, alternate

from .agreement import relative_difference, top_five
from .catalogue import Model
from .session import Setup
from .shares import Shares, shares_of
from .speed import Round, Timing, summarise
from .worker import start_worker

BLOCK_SECONDS = 0.04
# Where its memory happens to lie makes a process faster or slower for as long as it lives.
LAUNCHES = 3
FEWEST_ROUNDS = 2  # of each launch


@dataclass(frozen=True)
class Result:
    model: str
    weights: str
    input_shapes: dict[str, tuple[int, ...]]
    threads: int
    difference: float
    baseline_difference: float
    same_top_five: bool | None
    shares: Shares
    timing: Timing

    def faults(self, tolerance: float) -> list[str]:
        faults = []
        if self.difference > tolerance:
            faults.append(
                f"the outputs differ by {self.difference:.1e}, over the tolerance of "
                f"{tolerance:g} (ONNX Runtime's defaults: {self.baseline_difference:.1e})"
            )
        if self.same_top_five is False:
            faults.append("the top five classes differ")
        if self.shares.claimed_nodes == 0:
            faults.append("the plugin claimed nothing")
        return faults


def measure(model: Model, setup: Setup, seconds: float) -> Result:
    """`setup` is the plugin's; the baseline's and the reference's are derived from it."""
    baseline_setup = replace(setup, plugin=None)
    with start_worker(replace(baseline_setup, threads=1, is_optimised=False)) as reference:
        expected = reference.call("outputs")

    cpus = machine.choose_cpus(setup.threads)
    rounds: list[Round] = []
    outputs: list[list[Any]] = []
    for launch in range(LAUNCHES):
        with start_worker(baseline_setup) as baseline, start_worker(setup) as plugin:
            baseline_outputs = baseline.call("outputs")
            outputs.append(plugin.call("outputs"))
            if launch == 0:  # before pinning, which a new session's threads would inherit
                shares = shares_of(baseline.call("profile"), plugin.call("profile"))
            baseline.pin(cpus)
            plugin.pin(cpus)
            baseline_lane = Lane(partial(baseline.call, "time_block", BLOCK_SECONDS))
            plugin_lane = Lane(partial(plugin.call, "time_block", BLOCK_SECONDS))
            budget = Budget(seconds / LAUNCHES, FEWEST_ROUNDS)
            alternate([baseline_lane, plugin_lane], budget, Order.FIXED)
            rounds += map(Round, baseline_lane.samples, plugin_lane.samples)
            outputs.append(plugin.call("outputs"))  # now from reused buffers

    return Result(
        model=model.name,
        weights=model.weights,
        input_shapes={name: tensor.shape for name, tensor in setup.inputs.items()},
        threads=setup.threads,
        difference=max(relative_difference(each, expected) for each in outputs),
        baseline_difference=relative_difference(baseline_outputs, expected),
        same_top_five=(
            all(top_five(each) == top_five(expected) for each in outputs)
            if model.is_classifier
            else None
        ),
        shares=shares,
        timing=summarise(rounds),
    )
