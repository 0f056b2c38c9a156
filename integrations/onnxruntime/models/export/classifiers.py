"""timm's classifiers, at their own width or another."""

from typing import Any

import timm
from timm.models import efficientnet, mobilenetv3
from torch import nn

from .sizes import scaled

PRETRAINED = ("resnet18.a1_in1k", "resnet50.a1_in1k")
# create_model fixes the channel multiplier of these, so other widths need timm's own generators.
GENERATORS = {
    "mobilenetv2_100": efficientnet._gen_mobilenet_v2,
    "mobilenetv3_large_100": mobilenetv3._gen_mobilenet_v3,
    "mobilenetv4_conv_small": mobilenetv3._gen_mobilenet_v4,
    "efficientnet_b0": efficientnet._gen_efficientnet,
}


def pretrained(name: str) -> nn.Module:
    return timm.create_model(f"hf-hub:timm/{name}", pretrained=True).eval()


def untrained(name: str, width: float) -> nn.Module:
    if name in GENERATORS:
        return GENERATORS[name](name, channel_multiplier=width)
    resnet = {"channels": [scaled(channels, width) for channels in (64, 128, 256, 512)]}
    arguments: dict[str, Any] = {
        **dict.fromkeys(PRETRAINED, resnet),
        "regnety_008": {"w0": scaled(56, width), "wa": 38.84 * width},
        "densenet121": {"growth_rate": scaled(32, width, 4)},
        "convnext_tiny": {
            "dims": [scaled(channels, width) for channels in (96, 192, 384, 768)],
            "ls_init_value": 0.5,  # the default of 1e-6 would hide every block from the output
        },
    }
    return timm.create_model(name, **arguments[name])
