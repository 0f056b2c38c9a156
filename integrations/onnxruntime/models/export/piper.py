"""Piper's voice en_US-ljspeech-medium, which is published as an ONNX file."""

import json
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download  # type: ignore[import-not-found]

from ..tensors import Tensors
from .sizes import scaled

REPOSITORY = "rhasspy/piper-voices"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# "The birch canoe slid on the smooth planks", the first of the Harvard sentences.
PHONEMES = "ðə bˈɜːtʃ kənˈuː slˈɪd ɔnðə smˈuːð plˈæŋks."  # noqa: RUF001
START, GAP, END = "^", "_", "$"
# Without noise in the sound or in the durations, every run gives the same samples.
NOISE_SCALE, LENGTH_SCALE, DURATION_NOISE_SCALE = 0, 1, 0


def model_file() -> Path:
    return Path(hf_hub_download(REPOSITORY, VOICE))


def inputs(scale: float) -> Tensors:
    """The scale cuts the sentence short, or repeats it."""
    configuration = json.loads(Path(hf_hub_download(REPOSITORY, f"{VOICE}.json")).read_bytes())
    phonemes = islice(cycle(PHONEMES), scaled(len(PHONEMES), scale, 1))
    symbols = GAP.join([START, *phonemes, END])
    ids = [each for symbol in symbols for each in configuration["phoneme_id_map"][symbol]]
    return {
        "input": np.array([ids], np.int64),
        "input_lengths": np.array([len(ids)], np.int64),
        "scales": np.array([NOISE_SCALE, LENGTH_SCALE, DURATION_NOISE_SCALE], np.float32),
    }
