"""The command line."""

import argparse
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from timing import machine

from .errors import BadInputError
from .peers import PEERS

MODES = ("warm", "cold", "int8")
BENCH = Path(__file__).resolve().parent.parent
DEFAULT_LISTS = [BENCH / "layers.txt", BENCH / "layers_sampled.txt"]


@dataclass(frozen=True)
class Options:
    layers: list[Path]
    layer: list[str]
    filter: re.Pattern[str]
    threads: list[int]
    modes: list[str]
    peers: list[str]
    isa: str
    no_hint: bool
    quick: bool
    output: Path | None
    render: Path | None
    work_directory: Path
    shim: Path

    def runs(self) -> list[tuple[str, int]]:
        return [
            (mode, threads)
            for mode in self.modes
            for threads in (self.threads if mode == "warm" else self.threads[:1])
        ]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInputError(message.removeprefix("argument "))


def names_from(choices: Collection[str], none: str | None = None) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [] if text == none else text.split(",")
        if not set(names) <= set(choices):
            raise argparse.ArgumentTypeError(f"expected a comma list from {', '.join(choices)}")
        return list(dict.fromkeys(names))

    return parse


def thread_counts(text: str) -> list[int]:
    most = len(machine.available_cpus())
    counts = text.split(",")
    if not all(count.isdecimal() and 1 <= int(count) <= most for count in counts):
        raise argparse.ArgumentTypeError(f"expected a comma list of counts from 1 to {most}")
    return list(dict.fromkeys(map(int, counts)))


def regular_expression(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"expected a regular expression ({error})") from error


def parse_options(arguments: Sequence[str]) -> Options:
    parser = Parser(
        prog="scripts/compare",
        description="Times padfuse beside oneDNN, XNNPACK, ONNX Runtime and ncnn.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--layers",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="a list of layers, with means of its own; may be repeated "
        "(default: bench/layers.txt and bench/layers_sampled.txt)",
    )
    add("--layer", action="append", default=[], help="one layer; may be repeated")
    add(
        "--filter",
        metavar="REGEX",
        type=regular_expression,
        default="",
        help="only the layers whose CLASS/NAME contains a match",
    )
    add(
        "--modes",
        metavar="LIST",
        type=names_from(MODES),
        default=",".join(MODES),
        help="warm and cold weights in float32, and 8 bits (default: %(default)s)",
    )
    add(
        "--threads",
        metavar="LIST",
        type=thread_counts,
        default="1,2" if len(machine.available_cpus()) > 1 else "1",
        help="the warm mode takes each count, the others the first (default: %(default)s)",
    )
    add(
        "--peers",
        metavar="LIST",
        type=names_from(PEERS, none="none"),
        default=",".join(PEERS),
        help="or none (default: %(default)s)",
    )
    add("--isa", default="auto", help="padfuse's instruction set (default: the best available)")
    add("--no-hint", action="store_true", help="give padfuse no hint of the input size")
    add("--quick", action="store_true", help="fewer and shorter samples")
    add(
        "--output",
        metavar="DIRECTORY",
        type=Path,
        help="for the JSON, Markdown and SVG (default: results in the work directory)",
    )
    add(
        "--render",
        metavar="JSON",
        type=Path,
        help="time nothing: write the Markdown and SVG of earlier results, by default beside them",
    )
    # Given by scripts/compare.
    add("--work-directory", type=Path, required=True, help=argparse.SUPPRESS)
    add("--shim", type=Path, required=True, help=argparse.SUPPRESS)
    return Options(**vars(parser.parse_args(arguments)))
