"""The models that can be measured."""

from dataclasses import dataclass, replace
from pathlib import Path

FAMILIES = ("mobile", "dense", "rest", "quantised", "dynamic")
OWN_FAMILY = "own"


@dataclass(frozen=True)
class Scheme:
    """How a float model is quantised. The weights are always symmetric int8."""

    is_signed: bool  # of the activations
    is_per_channel: bool  # of the weights' scales


SCHEMES = {
    "u8": Scheme(is_signed=False, is_per_channel=True),
    "s8": Scheme(is_signed=True, is_per_channel=True),
    "u8-per-tensor": Scheme(is_signed=False, is_per_channel=False),
    "s8-per-tensor": Scheme(is_signed=True, is_per_channel=False),
}
# On x86 the CPU provider's 8-bit kernels are made for uint8 activations and int8 weights.
USUAL_SCHEME = "u8"
KOKORO = "kokoro-82m"


@dataclass(frozen=True)
class Model:
    architecture: str
    family: str
    weights: str = "random"
    is_classifier: bool = False
    own_file: Path | None = None  # None for a built-in model
    can_scale: bool = True
    can_widen: bool = True
    scale: float = 1  # of each side of the input
    width: float = 1  # of the channel counts
    scheme: str | None = None  # one of SCHEMES, for a model that is quantised here

    @property
    def name(self) -> str:
        factors = {"scale": self.scale, "width": self.width}
        suffixes = (f"-{key}{factor:g}" for key, factor in factors.items() if factor != 1)
        return self.architecture + "".join(suffixes) + (f"-{self.scheme}" if self.scheme else "")

    @property
    def compared_classes(self) -> int:
        """Rounding may reorder a quantised model's runners-up, and with random weights all."""
        if not self.is_classifier:
            return 0
        return 5 if self.scheme is None else int(self.weights == "pretrained")

    @property
    def original(self) -> "Model":
        """The float model that a quantised one is made from."""
        return replace(self, scheme=None)

    def resized(self, scale: float, width: float) -> "Model | None":
        """None if the architecture does not allow it."""
        if (scale != 1 and not self.can_scale) or (width != 1 and not self.can_widen):
            return None
        weights = self.weights if width == 1 else "random"
        return replace(self, scale=scale, width=width, weights=weights)


BUILT_IN = (
    Model("mobilenetv2_100", "mobile", is_classifier=True),
    Model("mobilenetv3_large_100", "mobile", is_classifier=True),
    Model("mobilenetv4_conv_small", "mobile", is_classifier=True),
    Model("efficientnet_b0", "mobile", is_classifier=True),
    Model("regnety_008", "mobile", is_classifier=True),
    Model("resnet18.a1_in1k", "dense", "pretrained", is_classifier=True),
    Model("resnet50.a1_in1k", "dense", "pretrained", is_classifier=True),
    Model("densenet121", "dense", is_classifier=True),
    Model("yolov8n", "dense"),
    Model("unet", "dense"),
    Model("sd-vae-decoder", "dense"),
    Model("realesrgan-compact", "dense"),
    Model("fast-style-transfer", "rest", can_widen=False),
    Model("melgan", "rest", can_widen=False),
    Model("piper-ljspeech-medium", "rest", "pretrained", can_widen=False),
    Model("convnext_tiny", "rest", is_classifier=True),
    Model("whisper-tiny-encoder", "rest", "pretrained", can_scale=False, can_widen=False),
    Model("resnet18.a1_in1k", "quantised", "pretrained", is_classifier=True, scheme=USUAL_SCHEME),
    Model("resnet50.a1_in1k", "quantised", "pretrained", is_classifier=True, scheme=USUAL_SCHEME),
    Model("mobilenetv2_100", "quantised", is_classifier=True, scheme=USUAL_SCHEME),
    Model("yolov8n", "quantised", scheme=USUAL_SCHEME),
    Model(KOKORO, "dynamic", "pretrained", can_scale=False, can_widen=False),
)


def model_in_file(path: Path) -> Model:
    return Model(str(path), OWN_FAMILY, "the file's", own_file=path)
