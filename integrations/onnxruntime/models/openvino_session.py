"""An OpenVINO session on the CPU, tuned for latency, and in the model's own precision."""

import importlib
import sys
from typing import Any

from .contenders import Setup
from .errors import RunError
from .session import Run, Session

DEVICE = "CPU"


def _import_without_telemetry() -> Any:
    """Should the package that reports home be installed after all, OpenVINO will not find it."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return importlib.import_module("openvino")


class OpenVinoSession(Session):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._core = _import_without_telemetry().Core()
        self._core.get_versions(DEVICE)  # loads the device's library, which is no cost of a session
        super().__init__(self._create)

    def _create(self) -> Run:
        inputs, threads = self._setup.inputs, self._setup.threads
        model = self._core.read_model(self._setup.model_file)
        if model.is_dynamic():  # OpenVINO is at its best with static shapes
            model.reshape({name: list(tensor.shape) for name, tensor in inputs.items()})
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",  # the default is bf16 or f16 where the CPU has them
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # the driver puts every contender on the same cores
        }
        compiled = self._core.compile_model(model, DEVICE, settings)
        precision = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        granted = compiled.get_property("INFERENCE_NUM_THREADS")
        if (precision, granted) != ("f32", threads):
            raise RunError(f"asked for f32 on {threads} threads, and got {precision} on {granted}")
        request = compiled.create_infer_request()
        # ONNX Runtime copies neither its inputs nor its outputs either.
        return lambda: list(request.infer(inputs, share_inputs=True, share_outputs=True).values())
