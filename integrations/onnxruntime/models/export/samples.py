"""The inputs that the built-in models run on."""

import torch
from skimage import data
from torch import Tensor
from torch.nn.functional import interpolate

IMAGE_SIZE = 224
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
MEL_FRAMES = 128  # 1.5 s at 22,050 Hz and 256 samples a frame


def photograph() -> Tensor:
    """The middle of scikit-image's cat, with values from 0 to 255."""
    image = torch.tensor(data.chelsea()).permute(2, 0, 1)[None].float()
    height, width = image.shape[2:]
    square = image.narrow(3, (width - height) // 2, height)
    return interpolate(square, size=IMAGE_SIZE, mode="bilinear", antialias=True).contiguous()


def imagenet_photograph() -> Tensor:
    mean, deviation = (torch.tensor(v).view(3, 1, 1) for v in (IMAGENET_MEAN, IMAGENET_DEVIATION))
    return (photograph() / 255 - mean) / deviation


def log_mel_spectrogram(bands: int) -> Tensor:
    """Smooth noise in the range of speech's log10 magnitudes."""
    coarse = torch.randn(1, 1, bands // 4, MEL_FRAMES // 4)
    return interpolate(coarse, size=(bands, MEL_FRAMES), mode="bilinear")[0] - 2.5
