"""Who is timed, and on what."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from .tensors import Tensors


class Contender(str, Enum):
    """In the order of their turns, which puts the plugin next to both rivals."""

    ONNXRUNTIME = "onnxruntime"
    PLUGIN = "plugin"
    OPENVINO = "openvino"
    SMALL_PAGES = "small-pages"

    @property
    def label(self) -> str:
        return LABELS[self]


LABELS = {
    Contender.ONNXRUNTIME: "ONNX Runtime",
    Contender.PLUGIN: "plugin",
    Contender.OPENVINO: "OpenVINO",
    Contender.SMALL_PAGES: "plugin without huge pages",
}
RIVALS = (Contender.ONNXRUNTIME, Contender.OPENVINO)
EXTRAS = (Contender.OPENVINO, Contender.SMALL_PAGES)
PLUGIN_OPTIONS = {Contender.PLUGIN: {}, Contender.SMALL_PAGES: {"huge_pages": "0"}}


@dataclass(frozen=True)
class Setup:
    model_file: Path
    inputs: Tensors
    threads: int
    contender: Contender = Contender.ONNXRUNTIME
    plugin: Path | None = None  # only the contenders in PLUGIN_OPTIONS load it
    is_optimised: bool = True
