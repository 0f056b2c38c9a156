"""The results as Markdown and as JSON."""

import json
import platform
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from timing import machine

from .measurement import Result

VECTOR_BITS = {"avx512f": 512, "avx": 256, "sse2": 128, "asimd": 128, "neon": 128}
TIMES_LEGEND = """\
Baseline: ONNX Runtime's defaults. Speed-up: the median of the rounds' ratios, and their quartiles.
Difference: the largest, over the largest output, against the CPU provider with optimisations off.
Nodes: of those offered to providers, after ONNX Runtime's basic optimisations."""
PROFILE_LEGEND = """\
Claimable: the baseline's time in convolutions, pools, layout reorders and other claimed nodes.
Bound: the speed-up if those took no time. Left: shares of the time with the plugin."""


def environment() -> dict[str, object]:
    widths = [bits for flag, bits in VECTOR_BITS.items() if flag in machine.cpu_flags()]
    return {
        "cpu": machine.cpu_name(),
        "vector_bits": max(widths, default=0),
        "available_cpus": len(machine.available_cpus()),
        "python": platform.python_version(),
        **{module.__name__: module.__version__ for module in (onnxruntime, onnx, np)},
    }


def _table(rows: Iterable[dict[str, str]]) -> str:
    cells = list(rows)
    lines = [list(cells[0]), ["---"] * len(cells[0]), *(row.values() for row in cells)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _times_row(result: Result) -> dict[str, str]:
    shares, timing = result.shares, result.timing
    claimed = shares.claimed_nodes / max(shares.offered_nodes, 1)
    lower, upper = timing.speed_up_quartiles
    return {
        "Model": result.model,
        "Weights": result.weights,
        "Threads": str(result.threads),
        "Difference": f"{result.difference:.1e}",
        "Top five": {True: "same", False: "DIFFERENT", None: "-"}[result.same_top_five],
        "Nodes claimed": f"{shares.claimed_nodes}/{shares.offered_nodes} ({claimed:.0%})",
        "Regions": str(shares.regions),
        "Baseline, ms": f"{timing.baseline_seconds * 1e3:.2f}",
        "Plugin, ms": f"{timing.plugin_seconds * 1e3:.2f}",
        "Speed-up": f"{timing.speed_up:.2f}x ({lower:.2f}-{upper:.2f})",
    }


def _profile_row(result: Result) -> dict[str, str]:
    claimable, left = result.shares.claimable_time, result.shares.time_left_with_cpu
    return {
        "Model": result.model,
        "Threads": str(result.threads),
        "Claimable": f"{claimable:.1%}",
        "Bound": f"{1 / (1 - claimable):.1f}x" if claimable < 0.99 else "over 100x",
        "Left with the CPU provider": f"{sum(left.values()):.1%}",
        "By operator": ", ".join(f"{operator} {share:.1%}" for operator, share in left.items()),
    }


def markdown(results: Sequence[Result]) -> str:
    heading = "{cpu}, {vector_bits}-bit vectors; ONNX Runtime {onnxruntime}.".format(
        **environment()
    )
    times, profile = _table(map(_times_row, results)), _table(map(_profile_row, results))
    return "\n\n".join([heading, times, TIMES_LEGEND, profile, PROFILE_LEGEND])


def write_json(path: Path, results: Sequence[Result], plugin: Path, failures: list[str]) -> None:
    record = environment() | {
        "plugin": str(plugin),
        "failures": failures,
        "results": [asdict(result) for result in results],
    }
    # JSON has no infinity, which is the difference between outputs of unlike shape or finiteness.
    record = json.loads(json.dumps(record), parse_constant=lambda _: None)
    draft = path.with_name(f"{path.name}.partial")
    draft.write_text(json.dumps(record, indent=1) + "\n")
    draft.replace(path)
