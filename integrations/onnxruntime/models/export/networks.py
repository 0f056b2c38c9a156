"""Gives each architecture its weights and its input."""

from torch import Tensor, nn

from . import classifiers, melgan, real_esrgan, samples, style_transfer, unet, vae, whisper, yolo
from .random_weights import randomise
from .sizes import scaled

CLASSIFIER_SIDE = 224
MEL_FRAMES = 128  # 1.5 s at 22,050 Hz and 256 samples a frame
LATENT_SIDE = 16  # at 32 a run takes about 8 s on one core with AVX2


def _untrained(architecture: str, scale: float, width: float) -> tuple[nn.Module, Tensor]:
    if architecture == "yolov8n":
        side = scaled(640, scale, max(yolo.STRIDES))
        return yolo.Detector(width), samples.photograph(side, side) / 255
    if architecture == "unet":
        side = scaled(256, scale, unet.STRIDE)
        return unet.UNet(width), samples.photograph(side, side) / 255
    if architecture == "sd-vae-decoder":
        return vae.network(width), samples.latent(vae.CHANNELS, scaled(LATENT_SIDE, scale, 1))
    if architecture == "realesrgan-compact":
        frame = samples.photograph(scaled(180, scale, 1), scaled(320, scale, 1))
        return real_esrgan.Compact(width), frame / 255
    if architecture == "melgan":
        frames = scaled(MEL_FRAMES, scale)
        return melgan.network(), samples.log_mel_spectrogram(melgan.MEL_BANDS, frames)
    if architecture == "fast-style-transfer":
        side = scaled(224, scale)
        return style_transfer.network(), samples.photograph(side, side)
    return classifiers.untrained(architecture, width), _classifier_sample(scale)


def _classifier_sample(scale: float) -> Tensor:
    return samples.imagenet_photograph(scaled(CLASSIFIER_SIDE, scale))


def network_and_sample(architecture: str, scale: float, width: float) -> tuple[nn.Module, Tensor]:
    if architecture == "whisper-tiny-encoder":
        spectrogram = samples.log_mel_spectrogram(whisper.MEL_BANDS, whisper.FRAMES)
        return whisper.Encoder().eval(), whisper.normalised(spectrogram)
    if architecture in classifiers.PRETRAINED and width == 1:
        return classifiers.pretrained(architecture), _classifier_sample(scale)
    network, sample = _untrained(architecture, scale, width)
    return randomise(network, sample), sample
