"""The models that can be measured."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Model:
    name: str
    weights: str
    is_classifier: bool = False
    own_file: Path | None = None  # None for a built-in model


BUILT_IN = (
    Model("resnet18.a1_in1k", "pretrained", is_classifier=True),
    Model("resnet50.a1_in1k", "pretrained", is_classifier=True),
    Model("mobilenetv2", "random", is_classifier=True),
    Model("fast-style-transfer", "random"),
    Model("melgan", "random"),
)


def model_in_file(path: Path) -> Model:
    return Model(str(path), "the file's", own_file=path)
