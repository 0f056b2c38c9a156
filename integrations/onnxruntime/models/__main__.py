"""The driver of scripts/onnx-models."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from . import report
from .agreement import relative_difference
from .catalogue import KOKORO, Model
from .contenders import Setup
from .errors import BadInputError, RunError
from .exported import model_and_inputs_files
from .inputs import made_up_inputs
from .measurement import measure, reference_outputs
from .options import Options, parse_options
from .result import Result
from .rounding import Rounding, nudged, rounding_of
from .tensors import Tensors

BUILD_SCRIPT = Path(__file__).resolve().parents[3] / "scripts/onnxruntime"


def build_plugin() -> Path:
    build = subprocess.run([BUILD_SCRIPT], stdout=subprocess.PIPE, text=True)
    if build.returncode != 0:
        raise RunError("scripts/onnxruntime could not build the plugin")
    return Path(build.stdout.strip())


def file_and_inputs(model: Model, options: Options) -> tuple[Path, Tensors]:
    if model.own_file:
        try:
            return model.own_file, made_up_inputs(model.own_file, options.sizes)
        except BadInputError as error:
            raise BadInputError(f"{model.name}: {error}") from None
    model_file, inputs_file = model_and_inputs_files(model, options.work_directory)
    with np.load(inputs_file) as inputs:
        return model_file, dict(inputs)


def find_rounding(
    model: Model, setup: Setup, expected: list[Any], options: Options
) -> Rounding | None:
    if model.architecture == KOKORO:
        disturbed = reference_outputs(replace(setup, inputs=nudged(setup.inputs)))
        return Rounding(step=None, noise=relative_difference(disturbed, expected))
    if not model.scheme:
        return None
    float_file, _ = model_and_inputs_files(model.original, options.work_directory)
    unquantised = reference_outputs(replace(setup, model_file=float_file))
    return rounding_of(setup.model_file, expected, unquantised)


def measure_model(model: Model, setup: Setup, options: Options) -> tuple[list[Result], list[str]]:
    """Returns the results on each thread count, and what failed."""
    results, failures = [], []
    plan, expected, rounding = options.plan, None, None
    for threads in options.threads:
        case = f"{model.name} on {threads} thread{'s' * (threads > 1)}"
        print(f"Measuring {case}", file=sys.stderr)
        try:
            expected = expected or reference_outputs(setup)
            rounding = rounding or find_rounding(model, setup, expected, options)
            result = measure(model, replace(setup, threads=threads), plan, expected, rounding)
        except (BadInputError, RunError) as error:
            failures.append(f"{case}: {error}")
            break
        timing = result.timing
        print(f"  {timing.speed_up:.2f}x over {timing.faster_rival.label}", file=sys.stderr)
        results.append(result)
        failures += [f"{case}: {fault}" for fault in result.faults(options.tolerance)]
        plan = replace(plan, profiles=False)  # other thread counts would tell the same
    return results, failures


def run(options: Options) -> list[str]:
    """Returns what failed. One model's failure does not stop the others."""
    prepared = {model: file_and_inputs(model, options) for model in options.models}
    if options.exports_only:
        for model_file, inputs in prepared.values():
            print(model_file, *(f"{name}={list(each.shape)}" for name, each in inputs.items()))
        return []
    plugin = options.plugin or build_plugin()
    results: list[Result] = []
    failures: list[str] = []
    for model, (model_file, inputs) in prepared.items():
        setup = Setup(model_file, inputs, threads=1, plugin=plugin)
        new_results, new_failures = measure_model(model, setup, options)
        results += new_results
        failures += new_failures
        # Written after each model, so that an interrupted run keeps what it has measured.
        report.write(options.json, report.as_json(results, plugin, failures))
        report.write(options.markdown, report.markdown(results, failures))
    if results:
        print(report.markdown(results, failures=()), end="", flush=True)
    print(f"Wrote {options.markdown} and {options.json}", file=sys.stderr)
    return failures


def main(arguments: Sequence[str]) -> int:
    try:
        failures = run(parse_options(arguments))
    except (BadInputError, RunError, OSError) as error:
        print(f"onnx-models: {error}", file=sys.stderr)
        return 2 if isinstance(error, BadInputError) else 1
    except KeyboardInterrupt:
        return 130
    for failure in failures:
        print(f"onnx-models: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
