"""How much of a model the plugin has, by nodes and by time, from ONNX Runtime's own records."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

PROVIDER = "PadfuseExecutionProvider"
KERNEL_SUFFIX = "_kernel_time"
# As the CPU provider names them once optimised. Reorders lead into and out of its NCHWc layout.
ALWAYS_CLAIMABLE = frozenset(
    {"Conv", "FusedConv", "NhwcFusedConv", "ConvTranspose", "ReorderInput", "ReorderOutput"}
    | {"ConvInteger", "NhwcMaxPool"}
    | {prefix + kind for prefix in ("", "Global") for kind in ("MaxPool", "AveragePool", "LpPool")}
)


@dataclass(frozen=True)
class Node:
    name: str
    operator: str
    provider: str


@dataclass(frozen=True)
class Profile:
    offered: list[Node]  # the graph that providers choose from: after constant folding and the like
    times: dict[Node, float]  # of the nodes that ran, where each of the plugin's regions is one


@dataclass(frozen=True)
class Shares:
    offered_nodes: int
    claimed_nodes: int
    regions: int
    unclaimed_nodes: dict[str, int]  # by operator
    claimable_time: float  # as a share of the baseline's
    time_left_with_cpu: dict[str, float]  # by operator, as shares of the plugin session's


def node_times(events: Iterable[Mapping[str, Any]]) -> dict[Node, float]:
    """Each node's total, with its median standing for every call so that stalls do not count."""
    calls = defaultdict(list)
    for event in events:
        if event.get("cat") == "Node" and event["name"].endswith(KERNEL_SUFFIX):
            name, details = event["name"].removesuffix(KERNEL_SUFFIX), event["args"]
            calls[Node(name, details["op_name"], details["provider"])].append(event["dur"])
    return {node: statistics.median(times) * len(times) for node, times in calls.items()}


def _time_shares(profile: Profile) -> dict[Node, float]:
    total = sum(profile.times.values()) or 1
    return {node: time / total for node, time in profile.times.items()}


def _claimable_time(baseline: Profile, claimed: list[Node], left: Iterable[Node]) -> float:
    """A Pad, Add or activation counts only if claimed: that depends on its neighbours."""
    names = {node.name for node in claimed}
    operators = {node.operator for node in claimed}
    if {"Sigmoid", "Mul"} <= operators:
        operators.add("QuickGelu")  # the CPU provider's fusion of SiLU
    # Names are optional, and fusion changes them; an operator of which none is left needs none.
    wholly_claimed = ALWAYS_CLAIMABLE | (operators - {node.operator for node in left})
    wholly_claimed |= {f"QLinear{operator}" for operator in wholly_claimed}
    return sum(
        share
        for node, share in _time_shares(baseline).items()
        if node.operator in wholly_claimed or node.name in names
    )


def shares_of(baseline: Profile, plugin: Profile) -> Shares:
    regions = sum(node.provider == PROVIDER for node in plugin.times)
    # ONNX Runtime can drop every claim and carry on, so claims count only if a region ran.
    claimed = [node for node in plugin.offered if regions and node.provider == PROVIDER]
    unclaimed = Counter(node.operator for node in plugin.offered)
    unclaimed -= Counter(node.operator for node in claimed)
    left = {n: share for n, share in _time_shares(plugin).items() if n.provider != PROVIDER}
    time_left: dict[str, float] = defaultdict(float)
    for node, share in left.items():
        time_left[node.operator] += share
    return Shares(
        offered_nodes=len(plugin.offered),
        claimed_nodes=len(claimed),
        regions=regions,
        unclaimed_nodes=dict(unclaimed.most_common()),
        claimable_time=_claimable_time(baseline, claimed, left),
        time_left_with_cpu=dict(sorted(time_left.items(), key=lambda item: -item[1])),
    )
