"""Exit status: 1 if a library failed or results differ, 2 for bad input, 130 if interrupted."""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from . import analysis, markdown, results
from .chart import write_chart
from .comparison import Comparison
from .errors import BadInputError
from .options import Options, parse_options

UNTRUSTWORTHY, BAD_INPUT, INTERRUPTED = 1, 2, 130


def render(measured: results.Results, directory: Path) -> None:
    written = [directory / "results.md"]
    written[0].write_text(markdown.document(measured), encoding="utf-8")
    for run in measured["runs"]:
        print(f"\n{markdown.run_summary(run, measured)}")
        chart = directory / f"{run['mode']}-{run['threads']}.svg"
        if write_chart(run, measured, chart):
            written.append(chart)
    print(f"\nWrote into {directory}: {', '.join(path.name for path in written)}")


def render_saved(path: Path, directory: Path) -> None:
    saved = results.load(path)
    directory.mkdir(parents=True, exist_ok=True)
    try:
        render(saved, directory)
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise BadInputError(f"{path}: expected complete results ({error!r})") from error


def compare(options: Options, command: str, directory: Path) -> int:
    status = 0
    with tempfile.TemporaryDirectory(dir=options.work_directory) as private:
        # With a copy of its own, a run is not changed by a rebuild of the library.
        shim = Path(shutil.copy(options.shim, private))
        comparison = Comparison(options, command, shim, directory / "workers.log")
        directory.mkdir(parents=True, exist_ok=True)
        comparison.log.write_text("")
        try:
            comparison.measure()
        except KeyboardInterrupt:
            status = INTERRUPTED
    measured = comparison.results
    measured["runs"] = [run for run in measured["runs"] if run["layers"]]
    if not measured["runs"]:
        if status == INTERRUPTED:
            return status
        raise BadInputError("--modes: cold needs a layer with weights")
    results.save(measured, directory / "results.json")
    render(measured, directory)
    print(f"The samples are in {directory / 'results.json'}")
    return status or (UNTRUSTWORTHY if any(map(analysis.defects, measured["runs"])) else 0)


def main(arguments: list[str]) -> int:
    try:
        options = parse_options(arguments)
        if options.render:
            render_saved(options.render, options.output or options.render.parent)
            return 0
        typed = [word for word in arguments if not word.startswith(("--shim", "--work-directory"))]
        directory = options.output or options.work_directory / "results"
        return compare(options, shlex.join(["scripts/compare", *typed]), directory)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (BadInputError, OSError) as error:
        print(f"compare: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return BAD_INPUT


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
