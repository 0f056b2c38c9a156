"""The results as Markdown tables, each with its legend."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import geometric_mean, median

from .contenders import RIVALS, Contender
from .result import Result
from .shares import Shares

Row = dict[str, str]
MAIN_CONTENDERS = (*RIVALS, Contender.PLUGIN)
NAMED_OPERATORS = 3

FAMILIES_LEGEND = """\
Speed-ups are over the faster of the rivals timed, model by model. OpenVINO runs in its latency
mode, with static shapes, in float32 wherever the model is not quantised."""
SPEED_LEGEND = """\
The speed-up is the median of the rounds' ratios, so it need not equal the ratio of the median
times. The gain from huge pages is the plugin's time with `huge_pages=0` over its usual time."""
COSTS_LEGEND = """\
Creation runs from the model's file to a session. Peak memory is resident, over creation and all
runs, less what the process held with its runtime loaded."""
AGREEMENT_LEGEND = """\
A difference is the largest, over the largest output, against ONNX Runtime's CPU provider with
optimisations off. For a QDQ model it is in steps of the output, and may be twice the rounding
noise, which is that reference's difference from the float model. Kokoro's noise is what a change
of a millionth in its inputs does. That is about as large as the sound, so its check finds only a
wrong length or a blow-up. The plugin must give a classifier's top five classes, or a pretrained
QDQ one's top class."""
PROFILE_LEGEND = """\
Nodes are those offered to providers, after ONNX Runtime's basic optimisations. Claimable time is
the share of the run without the plugin that is spent in convolutions, pools, layout reorders and
other claimed nodes. What is left is a share of the run with the plugin."""


def _table(rows: list[Row]) -> str:
    """Leaves out the columns that are empty in every row."""
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    body = ([row[column] or "-" for column in columns] for row in rows)
    lines = [columns, ["---"] * len(columns), *body]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _factor(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}x"


def _mean_of_all(values: list[float | None]) -> float | None:
    """A mean of only some models could not be compared with its neighbours."""
    known = [value for value in values if value is not None]
    return geometric_mean(known) if len(known) == len(values) else None


def _family_row(results: list[Result]) -> Row:
    timings = [result.timing for result in results]
    worst = min(results, key=lambda result: result.timing.speed_up)
    return {
        "family": worst.family,
        "threads": str(worst.threads),
        "models": str(len(results)),
        "geometric mean": f"**{geometric_mean(each.speed_up for each in timings):.2f}x**",
        "median": _factor(median(each.speed_up for each in timings)),
        "worst": f"{worst.timing.speed_up:.2f}x, {worst.model}",
        "mean without huge pages": _factor(
            _mean_of_all([each.speed_up_without_huge_pages for each in timings])
        ),
        "gain from huge pages": _factor(_mean_of_all([each.huge_page_gain for each in timings])),
    }


def _family_rows(results: Sequence[Result]) -> Iterable[Row]:
    groups = defaultdict(list)
    for result in results:
        groups[result.family, result.threads].append(result)
    return map(_family_row, groups.values())


def _speed_row(result: Result) -> Row:
    timing = result.timing
    lower, upper = timing.speed_up_quartiles
    times = {each: f"{seconds * 1e3:.2f}" for each, seconds in timing.seconds.items()}
    return {
        "model": result.model,
        "threads": str(result.threads),
        **{f"{each.label}, ms": times.get(each, "") for each in MAIN_CONTENDERS},
        "speed-up (quartiles)": f"**{timing.speed_up:.2f}x** ({lower:.2f}-{upper:.2f})",
        "without huge pages": _factor(timing.speed_up_without_huge_pages),
        "gain from huge pages": _factor(timing.huge_page_gain),
    }


def _costs_row(result: Result) -> Row:
    costs = result.costs
    labels = " / ".join(each.label for each in MAIN_CONTENDERS)

    def cell(field: str, unit: float) -> str:
        return " / ".join(
            f"{getattr(costs[each], field) / unit:.0f}" if each in costs else "-"
            for each in MAIN_CONTENDERS
        )

    return {
        "model": result.model,
        "threads": str(result.threads),
        f"creation, ms: {labels}": cell("creation_seconds", 1e-3),
        "first run, ms": cell("first_run_seconds", 1e-3),
        "peak memory, MiB": cell("peak_bytes", 1 << 20),
    }


def _agreement_row(results: list[Result]) -> Row:
    """The worst of one model's results."""

    first = results[0]

    def amount(relative: float) -> str:
        step = first.rounding and first.rounding.step
        return f"{relative / step:.0f} steps" if step else f"{relative:.1e}"

    def difference(contender: Contender) -> str:
        known = [each.differences[contender] for each in results if contender in each.differences]
        return amount(max(known)) if known else ""

    same = all(each.same_top_classes for each in results)
    return {
        "model": first.model,
        "family": first.family,
        "weights": first.weights,
        "input": ", ".join("x".join(map(str, shape)) for shape in first.input_shapes.values()),
        **{f"difference, {each.label}": difference(each) for each in MAIN_CONTENDERS},
        "rounding noise": amount(first.rounding.noise) if first.rounding else "",
        "top classes": "" if first.same_top_classes is None else "same" if same else "DIFFERENT",
    }


def _agreement_rows(results: Sequence[Result]) -> Iterable[Row]:
    groups = defaultdict(list)
    for result in results:
        groups[result.model].append(result)
    return map(_agreement_row, groups.values())


def _profile_row(result: Result, shares: Shares) -> Row:
    claimed = shares.claimed_nodes / max(shares.offered_nodes, 1)
    left = shares.time_left_with_cpu
    largest = list(left.items())[:NAMED_OPERATORS]
    return {
        "model": result.model,
        "threads": str(result.threads),
        "nodes claimed": f"{shares.claimed_nodes}/{shares.offered_nodes} ({claimed:.0%})",
        "regions": str(shares.regions),
        "claimable time": f"{shares.claimable_time:.1%}",
        "left with the CPU provider": f"{sum(left.values()):.1%}",
        "mostly": ", ".join(f"{operator} {share:.1%}" for operator, share in largest),
    }


def sections(results: Sequence[Result]) -> list[str]:
    parts = [
        ("By family", list(_family_rows(results)), FAMILIES_LEGEND),
        ("Speed", list(map(_speed_row, results)), SPEED_LEGEND),
        ("Creation and memory", list(map(_costs_row, results)), COSTS_LEGEND),
        ("Agreement", list(_agreement_rows(results)), AGREEMENT_LEGEND),
        ("Profile", [_profile_row(r, r.shares) for r in results if r.shares], PROFILE_LEGEND),
    ]
    return [f"### {title}\n\n{_table(rows)}\n\n{legend}" for title, rows, legend in parts if rows]
