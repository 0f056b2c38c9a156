"""python -m models.quantise.kokoro MODEL_FILE INPUTS_FILE

Kokoro is published with dynamic quantisation, so its convolutions are ConvInteger nodes."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download  # type: ignore[import-not-found]

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
PHONEMES = "həlˈoʊ wˈɜːld."  # noqa: RUF001
EDGE = "$"
STYLE_SIZE, STYLE_DEVIATION = 256, 0.1


def main(model_file: str, inputs_file: str) -> None:
    shutil.copyfile(hf_hub_download(REPOSITORY, "onnx/model_quantized.onnx"), model_file)
    tokenizer = json.loads(Path(hf_hub_download(REPOSITORY, "tokenizer.json")).read_bytes())
    ids = [tokenizer["model"]["vocab"][symbol] for symbol in EDGE + PHONEMES + EDGE]
    style = np.random.default_rng(0).normal(0, STYLE_DEVIATION, (1, STYLE_SIZE))
    np.savez(
        inputs_file,
        input_ids=np.array([ids], np.int64),
        style=style.astype(np.float32),
        speed=np.ones(1, np.float32),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
