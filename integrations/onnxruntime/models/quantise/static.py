"""python -m models.quantise.static SCHEME FLOAT_MODEL FLOAT_INPUTS MODEL_FILE INPUTS_FILE"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from onnxruntime import quantization

from ..catalogue import SCHEMES
from ..tensors import Tensors


class MirroredImages:
    """The sample image, and its reflections, as the quantiser reads calibration data."""

    def __init__(self, sample: Tensors) -> None:
        self._feeds = (
            {name: np.flip(image, axes).copy() for name, image in sample.items()}
            for axes in ((), (2,), (3,), (2, 3))
        )

    def get_next(self) -> Tensors | None:
        return next(self._feeds, None)


def main(scheme: str, float_model: str, float_inputs: str, model: str, inputs: str) -> None:
    types = quantization.QuantType
    with tempfile.TemporaryDirectory() as scratch, np.load(float_inputs) as sample:
        prepared = Path(scratch, "prepared.onnx")
        # Symbolic inference is for transformers, and these models' shapes are fixed.
        quantization.quant_pre_process(float_model, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            model,
            MirroredImages(dict(sample)),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=SCHEMES[scheme].is_per_channel,
            activation_type=types.QInt8 if SCHEMES[scheme].is_signed else types.QUInt8,
            weight_type=types.QInt8,
        )
    shutil.copyfile(float_inputs, inputs)


if __name__ == "__main__":
    main(*sys.argv[1:])
