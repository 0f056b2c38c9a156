"""Adds up the branch coverage of src/, and fails if it is too low.

Usage: branch_coverage.py BUILD_DIRECTORY OBJECT_DIRECTORY...

The kernels are compiled several times, and llvm-cov would keep one copy of each function. So this
asks it about each object alone, and counts an outcome as taken if any copy took it.
"""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

LEAST_PERCENT = 95
EXPANSION = 1  # the kind of region that is the use of a macro


class Span(NamedTuple):
    file: Path
    line: int
    column: int
    end_line: int
    end_column: int


class Outcome(NamedTuple):
    """One way out of a condition. One in a macro is counted at each use, outermost first."""

    place: tuple[Span, ...]
    value: bool


def outcomes_of(function: dict[str, Any]) -> Iterator[tuple[Outcome, bool]]:
    """Each outcome of a function in llvm-cov's export, and whether it was taken."""
    files = [Path(name).resolve() for name in function["filenames"]]
    uses = {region[6]: region for region in function["regions"] if region[7] == EXPANSION}

    def place(region: list[int], file: int) -> tuple[Span, ...]:
        outer = place(uses[file], uses[file][5]) if file in uses else ()
        return (*outer, Span(files[file], *region[:4]))

    for branch in function["branches"]:
        yield Outcome(place(branch, branch[6]), value=True), branch[4] > 0
        yield Outcome(place(branch, branch[6]), value=False), branch[5] > 0


def functions_in(compiled: Path, profile: Path) -> list[dict[str, Any]]:
    command = ["llvm-cov", "export", "--skip-expansions", f"--instr-profile={profile}"]
    result = subprocess.run([*command, compiled], capture_output=True, text=True, check=False)
    if "No coverage data found" in result.stderr:  # a table, with no function
        return []
    if result.returncode != 0:
        sys.exit(result.stderr)
    functions: list[dict[str, Any]] = json.loads(result.stdout)["data"][0]["functions"]
    return functions


def main(build: Path, object_directories: list[Path]) -> int:
    root = Path.cwd().resolve()
    taken: dict[Outcome, bool] = {}
    for directory in object_directories:
        for compiled in directory.glob("*.o"):
            for function in functions_in(compiled, build / "tests.profdata"):
                for outcome, was_taken in outcomes_of(function):
                    if outcome.place[0].file.is_relative_to(root / "src"):
                        taken[outcome] = taken.get(outcome, False) or was_taken

    totals = Counter(outcome.place[0].file.parent for outcome in taken)
    missed = sorted(outcome for outcome in taken if not taken[outcome])
    misses = Counter(outcome.place[0].file.parent for outcome in missed)
    with (build / "missed.txt").open("w", encoding="utf-8") as listing:
        for (span, *_), value in missed:
            where = f"{span.file.relative_to(root)}:{span.line}:{span.column}"
            print(f"{where}: never {str(value).lower()}", file=listing)

    for folder, total in sorted(totals.items()):
        print(f"{folder.relative_to(root)!s:12} {total - misses[folder]:5} of {total:5}")
    percent = 100 * (len(taken) - len(missed)) / len(taken)
    print(f"{len(taken) - len(missed)} of {len(taken)} branches: {percent:.1f}%")
    if percent < LEAST_PERCENT:
        sys.exit(f"That is below {LEAST_PERCENT}%. See {build / 'missed.txt'}")
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]]))
