"""python -m models.export ARCHITECTURE SCALE WIDTH MODEL_FILE INPUTS_FILE"""

import shutil
import sys

import numpy as np
import torch

from . import piper
from .networks import network_and_sample

INPUT_NAME = "input"


def main(architecture: str, scale: str, width: str, model_file: str, inputs_file: str) -> None:
    if architecture == "piper-ljspeech-medium":
        shutil.copyfile(piper.model_file(), model_file)
        np.savez(inputs_file, allow_pickle=False, **piper.inputs(float(scale)))
        return
    torch.manual_seed(0)
    network, sample = network_and_sample(architecture, float(scale), float(width))
    torch.onnx.export(network, (sample,), model_file, input_names=[INPUT_NAME], external_data=False)
    np.savez(inputs_file, **{INPUT_NAME: sample.numpy()})


if __name__ == "__main__":
    main(*sys.argv[1:])
