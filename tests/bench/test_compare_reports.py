"""The tables and charts of scripts/compare, from saved results with known speed-ups."""

import json
import re
import sys
from pathlib import Path

import pytest

if sys.version_info < (3, 10) or sys.platform != "linux":
    pytest.skip("the driver needs Linux and Python 3.10", allow_module_level=True)
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

from compare import markdown, results

SPEEDUPS = {
    "first.txt": {"pool/a": 1, "pool/b": 0.5, "pool/c": 16, "point/d": 2, "transposed/e": 1 / 16},
    "second.txt": {"pool/a": 9, "pool/f": 1, "transposed/g": 3},
}
COLUMNS = ["class", "layers", "geometric mean", "median", "lowest", "worst layer"]
MEANS = {
    "first.txt": [
        ["pool", "3", "2.00", "1.00", "0.50", "pool/b"],
        ["point", "1", "2.00", "2.00", "2.00", "point/d"],
        ["transposed", "1", "0.06", "0.06", "0.06", "transposed/e"],
        ["all but transposed", "4", "2.00", "1.50", "0.50", "pool/b"],
        ["all layers", "5", "1.00", "1.00", "0.06", "transposed/e"],
    ],
    "second.txt": [
        ["pool", "2", "3.00", "5.00", "1.00", "pool/f"],
        ["transposed", "1", "3.00", "3.00", "3.00", "transposed/g"],
        ["all but transposed", "2", "3.00", "5.00", "1.00", "pool/f"],
        ["all layers", "3", "3.00", "3.00", "1.00", "pool/f"],
    ],
}


def saved_layer(name, speedup):
    """Has just the fields that release 1.0.0 writes, so add none here."""
    return {
        "name": name,
        "layer": "maxpool in=1,8,8,4 kernel=2",
        "operations": 1e6,
        "footprint_bytes": 1280,
        "is_quantised": False,
        "is_plain_pointwise": False,
        "padfuse": {
            "kernel": "pool",
            "isa": "avx2",
            "multiply_adds": 1e9,
            "workspace_bytes": 0,
            "packed_bytes": 0,
            "create_seconds": 1e-6,
            "plan_seconds": 1e-6,
            "seconds": [1],
        },
        "direct": None,
        "one_thread_seconds": [speedup],
        "peers": [
            {"peer": "ncnn", "algorithm": "x", "error": 0, "is_right": True, "seconds": [speedup]}
        ],
        "checked_against": "padfuse",
        "pad_pass_seconds": [],
        "limits": {"compute_seconds": [0.5], "memory_seconds": [0.1]},
        "one_thread_limits": {"compute_seconds": [0.5], "memory_seconds": [0.1]},
        "unsupported": {},
        "failed": {},
    }


def save(directory, layers):
    saved = {
        "format": 1,
        "command": "scripts/compare",
        "date": "2026-01-01",
        "cpu": "a CPU",
        "isa": "avx2",
        "versions": {"padfuse": "1.0.0", "ncnn": "1"},
        "uncapped_peers": [],
        "runs": [{"mode": "warm", "threads": 2, "layers": layers}],
    }
    (directory / "results.json").write_text(json.dumps(saved))
    return directory / "results.json"


@pytest.fixture
def two_lists(tmp_path):
    layers = [
        saved_layer(*item) | {"layer_list": name}
        for name, speedups in SPEEDUPS.items()
        for item in speedups.items()
    ]
    return save(tmp_path, layers)


@pytest.fixture
def no_lists(tmp_path):
    return save(tmp_path, [saved_layer(*item) for item in SPEEDUPS["first.txt"].items()])


def tables(document, *columns):
    """Those columns, of each table that has them all, by the heading above it."""
    found = {}
    for heading, table in re.findall(r"^#+ (.*)\n\n((?:\|.*\n)+)", document, re.M):
        names, _, *rows = (re.split(r" *\| *", line)[1:-1] for line in table.splitlines())
        if set(columns) <= set(names):
            found[heading] = [[row[names.index(column)] for column in columns] for row in rows]
    return found


def chart_texts(path):
    """Renders as the command does. Matplotlib puts each text in a comment before its outline."""
    pytest.importorskip("matplotlib")
    from compare.__main__ import main

    assert main([f"--render={path}", "--shim=unused", "--work-directory=unused"]) == 0
    assert path.with_name("results.md").read_text("utf-8") == markdown.document(results.load(path))
    svg = path.with_name("warm-2.svg").read_text("utf-8")
    return "|".join(re.findall(r"<!-- (.*?) -->", svg)).replace("\N{MULTIPLICATION SIGN}", "")


def chart_rows(name):
    rows = [
        f"{row}|{mean}|{median}|{low} {worst}" for row, _, mean, median, low, worst in MEANS[name]
    ]
    return "|".join(["mean|median|worst layer", *rows])


def test_each_list_has_its_own_means(two_lists):
    document = markdown.document(results.load(two_lists))
    assert tables(document, *COLUMNS) == {f"Means of `{name}`": MEANS[name] for name in MEANS}
    assert tables(document, "over ncnn", "with --direct") == {
        f"Means of `{name}`": [[row[2], row[2]] for row in MEANS[name]] for name in MEANS
    }
    assert re.findall(r"reaches (\d+)% of the machine's scaling", document) == ["100", "300"]


def test_each_list_has_its_own_times(two_lists):
    assert tables(markdown.document(results.load(two_lists)), "layer", "speed-up") == {
        f"Times in microseconds: `{name}`": [[layer, f"{x:.2f}"] for layer, x in speedups.items()]
        for name, speedups in SPEEDUPS.items()
    }


def test_the_chart_keeps_the_lists_apart(two_lists):
    assert "|".join(f"{name}|{chart_rows(name)}" for name in MEANS) in chart_texts(two_lists)


def test_results_that_name_no_list_open_whole(no_lists):
    document = markdown.document(results.load(no_lists))
    assert tables(document, *COLUMNS) == {"float32, 2 threads": MEANS["first.txt"]}
    names = [[name] for name in SPEEDUPS["first.txt"]]
    assert tables(document, "layer") == {"Times in microseconds": names, "padfuse's kernels": names}


def test_results_that_name_no_list_are_charted(no_lists):
    assert chart_rows("first.txt") in chart_texts(no_lists)
