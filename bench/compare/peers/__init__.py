"""The libraries that padfuse is compared with. Each is imported only in its own process."""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..program import Peer


@dataclass(frozen=True)
class PeerInfo:
    title: str
    can_be_capped: bool = False  # to padfuse's instruction set, on a CPU with wider vectors


# Where padfuse refuses a layer, the first to run it checks the rest; XNNPACK never saturates.
PEERS = {
    "xnnpack": PeerInfo("XNNPACK"),
    "onednn": PeerInfo("oneDNN", can_be_capped=True),
    "onnxruntime": PeerInfo("ONNX Runtime"),
    "ncnn": PeerInfo("ncnn"),
}


def load_peer(name: str) -> "Peer":
    peer: Peer = importlib.import_module(f"{__name__}.{name}").create_peer()
    return peer
