"""The driver of scripts/onnx-models."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from . import report
from .catalogue import Model
from .errors import BadInputError, RunError
from .exported import model_and_inputs_files
from .inputs import Tensors, made_up_inputs
from .measurement import measure
from .options import Options, parse_options
from .session import Setup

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
    model_file, inputs_file = model_and_inputs_files(model.name, options.work_directory)
    with np.load(inputs_file) as inputs:
        return model_file, dict(inputs)


def run(options: Options) -> list[str]:
    """Returns what failed. One model's failure does not stop the others."""
    prepared = {model: file_and_inputs(model, options) for model in options.models}
    plugin = options.plugin or build_plugin()
    results, failures = [], []
    for model, (model_file, inputs) in prepared.items():
        for threads in options.threads:
            case = f"{model.name} on {threads} thread{'s' * (threads > 1)}"
            print(f"Measuring {case}", file=sys.stderr)
            try:
                result = measure(model, Setup(model_file, inputs, threads, plugin), options.seconds)
            except (BadInputError, RunError) as error:
                failures.append(f"{case}: {error}")
                break
            results.append(result)
            failures += [f"{case}: {fault}" for fault in result.faults(options.tolerance)]
    if results:
        print(report.markdown(results), flush=True)
    report.write_json(options.json, results, plugin, failures)
    print(f"Wrote {options.json}", file=sys.stderr)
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
