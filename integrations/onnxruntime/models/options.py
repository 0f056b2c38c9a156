"""The command line of scripts/onnx-models."""

import argparse
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from timing import machine

from .catalogue import BUILT_IN, Model, model_in_file

DESCRIPTION = f"""\
Runs whole models in ONNX Runtime with and without padfuse's plugin, in alternation, and prints
agreement, nodes claimed, speed-up and a profile as Markdown.

Without files it runs the built-in models:
  {", ".join(model.name for model in BUILT_IN)}
The ResNets are pretrained; the others have seeded random weights. Exporting them, once, installs
PyTorch (about 6 GB, in export-venv, which can then be deleted) and downloads the ResNets.
Your own files run on seeded noise, and on ones where an input is an integer."""
EPILOG = """\
Everything is kept in $PADFUSE_MODELS_DIR (default build-onnx-models).
Exit status: 1 if a model fails to run, disagrees or has nothing claimed; 2 for bad input.

examples:
  scripts/onnx-models --filter resnet --threads 1 --seconds 3
  scripts/onnx-models detector.onnx --dim batch=1 --dim images:2=480 --dim images:3=640"""


@dataclass(frozen=True)
class Options:
    models: list[Model]
    sizes: dict[str, int]
    threads: list[int]
    seconds: float
    tolerance: float
    plugin: Path | None
    json: Path
    work_directory: Path


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def _counts(text: str) -> list[int]:
    return [_count(each) for each in text.split(",")]


def _amount(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a finite number, 0 or more")


def _named_size(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=SIZE")
    return name, _count(size)


def _file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file '{text}'")
    return Path(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/onnx-models",
        description=DESCRIPTION,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("files", nargs="*", type=_file, metavar="FILE.onnx", help="models of your own")
    add("--filter", default="", metavar="TEXT", help="only models with this in their name")
    add(
        "--dim",
        type=_named_size,
        action="append",
        default=[],
        metavar="NAME=SIZE",
        help="the size of a dynamic dimension in your files, by its name or as INPUT:AXIS",
    )
    add("--threads", type=_counts, metavar="N,...", help="thread counts (default 1,2)")
    add(
        "--seconds",
        type=_amount,
        default=10,
        help="the time budget for timing each model on each thread count (default %(default)s)",
    )
    add(
        "--tolerance",
        type=_amount,
        default=1e-4,
        help="the largest difference allowed, over the largest output (default %(default)s)",
    )
    add("--plugin", type=_file, metavar="PATH", help="a built plugin (default: build one)")
    add(
        "--json",
        type=Path,
        metavar="PATH",
        help="the full results (default results.json, see below)",
    )
    add("--work-directory", type=Path, required=True, help=argparse.SUPPRESS)
    return parser


def parse_options(arguments: Sequence[str]) -> Options:
    parser = _parser()
    given = parser.parse_intermixed_args(arguments)

    candidates = [model_in_file(path) for path in given.files] or BUILT_IN
    models = [model for model in candidates if given.filter.lower() in model.name.lower()]
    if not models:
        names = ", ".join(model.name for model in candidates)
        parser.error(f"--filter '{given.filter}' matches none of: {names}")
    if given.dim and not given.files:
        parser.error("--dim is for your own files; the built-in models have static shapes")

    cpus = len(machine.available_cpus())
    threads = given.threads or [1, 2][:cpus]
    if max(threads) > cpus:
        parser.error(f"--threads {max(threads)} is more than the {cpus} CPUs available")

    json = given.json or given.work_directory / "results.json"
    if json.is_dir() or not json.parent.is_dir():
        parser.error(f"--json '{json}' does not name a file in an existing directory")

    return Options(
        models=models,
        sizes=dict(given.dim),
        threads=threads,
        seconds=given.seconds,
        tolerance=given.tolerance,
        plugin=given.plugin and given.plugin.resolve(),
        json=json,
        work_directory=given.work_directory,
    )
