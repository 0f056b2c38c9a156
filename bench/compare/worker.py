"""The driver's handle on a worker process.

Each library has a process of its own, which is stopped whenever it is not answering a call. So its
thread pool may spin between its own calls, as it likes to, yet never while another is timed.
"""

import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from . import machine
from .errors import UnsupportedError, WorkerError

ANSWER_SECONDS = 600


@dataclass(frozen=True)
class WorkerSettings:
    shim: Path
    onednn_shim: Path | None
    onednn_libraries: Path | None
    log: Path
    threads: int
    cap_to_avx2: bool


def environment(name: str, settings: WorkerSettings) -> dict[str, str]:
    variables = os.environ | {
        "PYTHONPATH": str(Path(__file__).resolve().parent.parent),
        "OMP_NUM_THREADS": str(settings.threads),
        "OMP_WAIT_POLICY": "ACTIVE",
        "OPENBLAS_NUM_THREADS": "1",
        "NUMPY_MADVISE_HUGEPAGE": "0",  # or only NumPy's tensors would be on huge pages
    }
    if name == "onednn":
        variables["PADFUSE_ONEDNN_SHIM"] = str(settings.onednn_shim)
        # Its C++ and OpenMP runtimes are newer than the system's, and must be the ones loaded.
        variables["LD_LIBRARY_PATH"] = str(settings.onednn_libraries or "")
        if settings.cap_to_avx2:
            variables["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    return variables


class Worker:
    def __init__(self, name: str, settings: WorkerSettings) -> None:
        self.name, self.settings = name, settings
        self._start()

    def call(self, method: str, *arguments: object) -> Any:
        """Calls a method of its service (services.py). After a WorkerError it holds no layer."""
        try:
            answer = self._exchange(method, arguments)
        except (EOFError, OSError):
            answer = WorkerError(self._cause_of_death())
        if isinstance(answer, WorkerError):
            self.close()
            self._start()
        if isinstance(answer, UnsupportedError | WorkerError):
            raise answer
        return answer

    def pin(self, cpus: list[int]) -> None:
        machine.pin_threads(self.process.pid, set(cpus[:1]), set(cpus[1:] or cpus))

    def unpin(self) -> None:
        """Libraries size and place new threads by the CPUs that they find."""
        machine.pin_threads(self.process.pid, machine.available_cpus(), machine.available_cpus())

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.connection.close()

    def _start(self) -> None:
        self.connection, theirs = Pipe()
        arguments = [str(theirs.fileno()), str(self.settings.shim), self.name]
        with theirs, self.settings.log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.worker_main", *arguments],
                env=environment(self.name, self.settings),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # out of reach of the shell's job control
            )

    def _exchange(self, method: str, arguments: tuple[object, ...]) -> object:
        self.process.send_signal(signal.SIGCONT)
        self.connection.send((method, arguments))
        if not self.connection.poll(ANSWER_SECONDS):
            return WorkerError(f"no answer in {ANSWER_SECONDS} s")
        answer = self.connection.recv()
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return answer

    def _cause_of_death(self) -> str:
        status = self.process.wait()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return f"{cause}; see {self.settings.log}"
