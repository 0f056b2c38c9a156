"""Facts about this Linux machine, and the placing of threads on its cores."""

import contextlib
import ctypes
import os
import platform
from functools import cache
from pathlib import Path

CPU_DIRECTORY = Path("/sys/devices/system/cpu")
ASSUMED_CACHE_BYTES = 64 << 20
WIDER_FLAGS = {"avx2": {"avx512f", "avx_vnni"}, "avx-vnni": {"avx512f"}}


def _cpu_field(*names: str) -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        name, _, value = line.partition(":")
        if name.strip() in names:
            return value.strip()
    return ""


def cpu_name() -> str:
    name = _cpu_field("model name") or platform.machine()
    family, model = _cpu_field("cpu family"), _cpu_field("model")
    # A virtual machine's name may hide the generation.
    return f"{name} (family {family}, model {model})" if family else name


@cache
def cpu_flags() -> frozenset[str]:
    return frozenset(_cpu_field("flags", "Features").split())


def outgrows(isa: str) -> bool:
    """Whether padfuse, on this instruction set, is held to less than the CPU offers the peers."""
    return bool(cpu_flags() & WIDER_FLAGS.get(isa, set()))


def last_level_cache_bytes() -> int:
    sizes = [path.read_text().strip() for path in CPU_DIRECTORY.glob("cpu0/cache/index*/size")]
    kibibytes = [int(size[:-1]) for size in sizes if size.endswith("K")]
    return max(kibibytes) << 10 if kibibytes else ASSUMED_CACHE_BYTES


def available_cpus() -> set[int]:
    return os.sched_getaffinity(0)


def _core_of(cpu: int) -> str:
    siblings = CPU_DIRECTORY / f"cpu{cpu}/topology/thread_siblings_list"
    return siblings.read_text() if siblings.exists() else str(cpu)


def choose_cpus(count: int) -> list[int]:
    """Starts where the scheduler has put this process, and takes separate cores if it can."""
    current = ctypes.CDLL(None).sched_getcpu()
    ordered = sorted(available_cpus(), key=lambda cpu: (cpu < current, cpu))
    one_for_each_core: dict[str, int] = {}
    for cpu in ordered:
        one_for_each_core.setdefault(_core_of(cpu), cpu)
    preferred = list(one_for_each_core.values())
    return (preferred + [cpu for cpu in ordered if cpu not in preferred])[:count]


def pin_threads(process: int, main_cpus: set[int], other_cpus: set[int]) -> None:
    for task in Path(f"/proc/{process}/task").iterdir():
        thread = int(task.name)
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(thread, main_cpus if thread == process else other_cpus)
