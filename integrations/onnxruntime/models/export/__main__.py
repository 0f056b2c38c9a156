"""python -m models.export NAME MODEL_FILE INPUTS_FILE"""

import sys

import numpy as np
import timm
import torch
from torch import Tensor, nn

from . import melgan, samples, style_transfer
from .random_weights import randomise

INPUT_NAME = "input"


def network_and_sample(name: str) -> tuple[nn.Module, Tensor]:
    torch.manual_seed(0)
    if name == "melgan":
        sample = samples.log_mel_spectrogram(melgan.MEL_BANDS)
        return randomise(melgan.network(), sample), sample
    if name == "fast-style-transfer":
        sample = samples.photograph()
        return randomise(style_transfer.network(), sample), sample
    sample = samples.imagenet_photograph()
    if name == "mobilenetv2":
        return randomise(timm.create_model("mobilenetv2_100"), sample), sample
    return timm.create_model(f"hf-hub:timm/{name}", pretrained=True).eval(), sample


def main() -> None:
    name, model_file, inputs_file = sys.argv[1:]
    network, sample = network_and_sample(name)
    torch.onnx.export(network, (sample,), model_file, input_names=[INPUT_NAME], external_data=False)
    np.savez(inputs_file, **{INPUT_NAME: sample.numpy()})


if __name__ == "__main__":
    main()
