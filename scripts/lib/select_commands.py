"""Copies the compile commands whose object file matches a pattern, and prints their sources.

Usage: select_commands.py BUILD_DIRECTORY OUTPUT_DIRECTORY PATTERN

clang-tidy checks a source once for each of its commands, and a kernel has one for each instruction
set and type. With a smaller database it checks only those that are wanted.
"""

import json
import os
import re
import sys
from pathlib import Path

DATABASE = "compile_commands.json"


def main(build: Path, output: Path, pattern: str) -> None:
    commands = json.loads((build / DATABASE).read_text(encoding="utf-8"))
    selected = [command for command in commands if re.search(pattern, command["output"])]
    if not selected:
        sys.exit(f"No object file in {build} matches {pattern}")
    output.mkdir(exist_ok=True)
    (output / DATABASE).write_text(json.dumps(selected), encoding="utf-8")
    sources = {os.path.relpath(Path(command["directory"], command["file"])) for command in selected}
    print(*sorted(sources), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
