"""The command line of scripts/onnx-models."""

import argparse
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from timing import machine

from .catalogue import BUILT_IN, FAMILIES, SCHEMES, USUAL_SCHEME, Model, model_in_file
from .contenders import EXTRAS, Contender
from .measurement import Plan

FULL = Plan(extras=EXTRAS, seconds=5, launches=3, profiles=True)
QUICK = Plan(extras=(), seconds=1.5, launches=1, profiles=False)


def _family_listing(family: str) -> str:
    names = ", ".join(model.name for model in BUILT_IN if model.family == family)
    return textwrap.fill(
        names,
        96,
        initial_indent=f"  {family:11}",
        subsequent_indent=" " * 13,
        break_on_hyphens=False,
    )


LISTING = "\n".join(map(_family_listing, FAMILIES))
DESCRIPTION = f"""\
Times whole models in ONNX Runtime with padfuse's plugin, in alternation with ONNX Runtime's
defaults and with OpenVINO on the same file. Prints, as Markdown, the speed-up over the faster
rival, the gain from huge pages, creation time, peak memory, agreement and a profile.

Without files it runs the built-in models, which come in five families:
{LISTING}
The ResNets, Piper, Whisper and Kokoro are pretrained; the others have seeded random weights.
Exporting them, once, installs PyTorch (about 6 GB, in export-venv, which can then be deleted) and
downloads the pretrained ones. The quantised family is in QDQ form, from onnxruntime.quantization.
Kokoro is published with dynamic quantisation.
Your own files run on seeded noise, and on ones where an input is an integer."""
EPILOG = """\
Everything is kept in $PADFUSE_MODELS_DIR (default build-onnx-models).
Exit status: 1 if a model fails to run, disagrees or has nothing claimed; 2 for bad input.

examples:
  scripts/onnx-models --quick --filter mobile,yolo --plugin libpadfuse_onnxruntime.so
  scripts/onnx-models --filter resnet --threads 1 --seconds 3
  scripts/onnx-models --filter mobile --scale 1.5 --width 0.75
  scripts/onnx-models detector.onnx --dim batch=1 --dim images:2=480 --dim images:3=640"""


@dataclass(frozen=True)
class Options:
    models: list[Model]
    sizes: dict[str, int]
    threads: list[int]
    plan: Plan
    exports_only: bool
    tolerance: float
    plugin: Path | None
    json: Path
    markdown: Path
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


def _factor(text: str) -> float:
    if _amount(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not above 0")
    return float(text)


def _extras(text: str) -> tuple[Contender, ...]:
    names = [] if text == "none" else text.split(",")
    known = [each.value for each in EXTRAS]
    if not set(names) <= set(known):
        raise argparse.ArgumentTypeError(f"'{text}' is not 'none' or some of {','.join(known)}")
    return tuple(map(Contender, names))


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
    add(
        "--filter",
        default="",
        metavar="TEXT,...",
        help="only models with one of these in their name, or as their family",
    )
    add(
        "--quick",
        action="store_true",
        help="for tuning: one launch, no profile, and by default one thread, "
        f"{QUICK.seconds} seconds and no extras; writes quick.json and quick.md",
    )
    add(
        "--extras",
        type=_extras,
        metavar="NAME,...",
        help="who is timed beside ONNX Runtime and the plugin: openvino, small-pages (the plugin "
        "with huge_pages=0) or none (default both)",
    )
    add(
        "--scale",
        type=_factor,
        default=1,
        metavar="FACTOR",
        help="multiplies each side of the built-in models' inputs; leaves out Whisper and Kokoro",
    )
    add(
        "--width",
        type=_factor,
        default=1,
        metavar="FACTOR",
        help="multiplies their channel counts, with random weights; of the family 'rest', leaves "
        "only ConvNeXt",
    )
    add(
        "--scheme",
        choices=SCHEMES,
        default=USUAL_SCHEME,
        help="the type of the quantised family's activations; its int8 weights have a scale for "
        "each channel, or one per tensor (default %(default)s)",
    )
    add("--export-only", action="store_true", help="print the models' paths and input shapes")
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
        help=f"the time budget for timing each model on each thread count (default {FULL.seconds})",
    )
    add(
        "--tolerance",
        type=_amount,
        default=1e-4,
        help="the largest difference allowed, over the largest output (default %(default)s); "
        "the built-in quantised models are also allowed their own rounding noise",
    )
    add("--plugin", type=_file, metavar="PATH", help="a built plugin (default: build one)")
    add(
        "--json",
        type=Path,
        metavar="PATH",
        help="the full results (default results.json, see below)",
    )
    add("--markdown", type=Path, metavar="PATH", help="the tables (default: as --json, in .md)")
    add("--work-directory", type=Path, required=True, help=argparse.SUPPRESS)
    return parser


def _matches(model: Model, text: str) -> bool:
    return text == model.family or text in model.name.lower()


def _models(parser: argparse.ArgumentParser, given: argparse.Namespace) -> list[Model]:
    if given.dim and not given.files:
        parser.error("--dim is for your own files; the built-in models take --scale")
    if given.files and (given.scale, given.width) != (1, 1):
        parser.error("--scale and --width are for the built-in models; your own take --dim")

    built_in = [replace(model, scheme=model.scheme and given.scheme) for model in BUILT_IN]
    candidates = [model_in_file(path) for path in given.files] or built_in
    texts = [text for text in given.filter.lower().split(",") if text] or [""]
    for text in texts:
        if not any(_matches(model, text) for model in candidates):
            names = ", ".join(model.name for model in candidates)
            parser.error(f"--filter '{text}' matches none of: {names}")
    chosen = [model for model in candidates if any(_matches(model, text) for text in texts)]
    models = [each for model in chosen if (each := model.resized(given.scale, given.width))]
    if not models:
        parser.error(f"this --scale or --width suits none of: {', '.join(m.name for m in chosen)}")
    return models


def _plan(given: argparse.Namespace) -> Plan:
    overrides = {"extras": given.extras, "seconds": given.seconds}
    chosen = {name: value for name, value in overrides.items() if value is not None}
    return replace(QUICK if given.quick else FULL, **chosen)


def _output(parser: argparse.ArgumentParser, option: str, path: Path) -> Path:
    if path.is_dir() or not path.parent.is_dir():
        parser.error(f"{option} '{path}' does not name a file in an existing directory")
    return path


def parse_options(arguments: Sequence[str]) -> Options:
    parser = _parser()
    given = parser.parse_intermixed_args(arguments)
    models = _models(parser, given)

    cpus = len(machine.available_cpus())
    threads = given.threads or ([1] if given.quick else [1, 2][:cpus])
    if max(threads) > cpus:
        parser.error(f"--threads {max(threads)} is more than the {cpus} CPUs available")

    default_json = given.work_directory / ("quick.json" if given.quick else "results.json")
    json = _output(parser, "--json", given.json or default_json)
    markdown = _output(parser, "--markdown", given.markdown or json.with_suffix(".md"))
    if markdown.resolve() == json.resolve():
        parser.error(f"--json and --markdown both name '{json}'")

    return Options(
        models=models,
        sizes=dict(given.dim),
        threads=threads,
        plan=_plan(given),
        exports_only=given.export_only,
        tolerance=given.tolerance,
        plugin=given.plugin and given.plugin.resolve(),
        json=json,
        markdown=markdown,
        work_directory=given.work_directory,
    )
