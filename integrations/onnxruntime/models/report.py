"""The results and the machine that gave them, as Markdown and as JSON."""

import json
import platform
import re
from collections.abc import Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from timing import machine

from . import tables
from .contenders import Contender
from .result import Result

VECTOR_BITS = {"avx512f": 512, "avx": 256, "sse2": 128, "asimd": 128, "neon": 128}
HUGE_PAGE_SETTING = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def _huge_page_mode() -> str:
    """Under "always" the rivals get huge pages too, and under "never" the plugin gets none."""
    setting = HUGE_PAGE_SETTING.read_text() if HUGE_PAGE_SETTING.exists() else ""
    chosen = re.search(r"\[(\w+)\]", setting)
    return chosen[1] if chosen else "absent"


def environment(results: Sequence[Result]) -> dict[str, object]:
    widths = [bits for flag, bits in VECTOR_BITS.items() if flag in machine.cpu_flags()]
    packages = ["onnxruntime", "onnx", "numpy"]
    if any(Contender.OPENVINO in result.costs for result in results):
        packages.append("openvino")
    return {
        "cpu": machine.cpu_name(),
        "vector_bits": max(widths, default=0),
        "available_cpus": len(machine.available_cpus()),
        "huge_pages": _huge_page_mode(),
        "python": platform.python_version(),
        **{package: metadata.version(package) for package in packages},
    }


def markdown(results: Sequence[Result], failures: Sequence[str]) -> str:
    facts = environment(results)
    heading = (
        "{cpu}, {vector_bits}-bit vectors, transparent huge pages: {huge_pages}. "
        "ONNX Runtime {onnxruntime}" + (", OpenVINO {openvino}." if "openvino" in facts else ".")
    )
    parts = [heading.format(**facts), *tables.sections(results)]
    if failures:
        parts += ["### Failures", "\n".join(f"- {' '.join(each.split())}" for each in failures)]
    return "\n\n".join(parts) + "\n"


def as_json(results: Sequence[Result], plugin: Path, failures: Sequence[str]) -> str:
    record = environment(results) | {
        "plugin": str(plugin),
        "failures": failures,
        "results": [asdict(result) for result in results],
    }
    # JSON has no infinity, which is the difference between outputs of unlike shape or finiteness.
    record = json.loads(json.dumps(record), parse_constant=lambda _: None)
    return json.dumps(record, indent=1) + "\n"


def write(path: Path, text: str) -> None:
    draft = path.with_name(f"{path.name}.partial")
    draft.write_text(text)
    draft.replace(path)
