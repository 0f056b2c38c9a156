"""The inputs that the built-in models run on."""

import torch
from skimage import data
from torch import Tensor
from torch.nn.functional import interpolate

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


def photograph(height: int, width: int) -> Tensor:
    """The middle square of scikit-image's cat, stretched to fit, with values from 0 to 255."""
    image = torch.tensor(data.chelsea()).permute(2, 0, 1)[None].float()
    side = image.shape[2]
    square = image.narrow(3, (image.shape[3] - side) // 2, side)
    return interpolate(square, size=(height, width), mode="bilinear", antialias=True).contiguous()


def imagenet_photograph(side: int) -> Tensor:
    mean, deviation = (torch.tensor(v).view(3, 1, 1) for v in (IMAGENET_MEAN, IMAGENET_DEVIATION))
    return (photograph(side, side) / 255 - mean) / deviation


def latent(channels: int, side: int) -> Tensor:
    return torch.randn(1, channels, side, side)


def log_mel_spectrogram(bands: int, frames: int) -> Tensor:
    """Smooth noise in the range of speech's log10 magnitudes."""
    coarse = torch.randn(1, 1, bands // 4, frames // 4)
    return interpolate(coarse, size=(bands, frames), mode="bilinear")[0] - 2.5
