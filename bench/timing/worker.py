"""An object in a process of its own, which is stopped whenever it is not answering a call.

Its thread pool may then spin between its own calls, as it likes to, yet never while a rival is
timed.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from . import machine
from .errors import WorkerError
from .serving import Launch

STANDARD_ERROR = 2
# The driver's path replaces the worker's, on which the current directory could hide a module.
BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    f"from {__package__}.serving import serve; serve(int(sys.argv[1]))"
)


class _Process:
    def __init__(self, environment: Mapping[str, str], log: Path | None) -> None:
        self.log = log
        self.connection, theirs = Pipe()
        with theirs, log.open("a") if log else nullcontext(STANDARD_ERROR) as output:
            self.child = subprocess.Popen(
                [sys.executable, "-c", BOOTSTRAP, str(theirs.fileno()), *sys.path],
                env={**os.environ, **environment},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=output,  # the driver's standard output is for its report
                stderr=output,
                start_new_session=True,  # the shell's job control would wake it
            )

    def exchange(self, request: object, seconds: float | None) -> Any:
        try:
            self.child.send_signal(signal.SIGCONT)
            self.connection.send(request)
            if not self.connection.poll(seconds):
                raise WorkerError(f"no answer in {seconds} s")
            answer = self.connection.recv()
            self.child.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, self.child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        except (EOFError, OSError):
            raise WorkerError(self._cause_of_death()) from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        self.child.kill()
        self.child.wait()
        self.connection.close()

    def _cause_of_death(self) -> str:
        status = self.child.wait()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return f"{cause}; see {self.log}" if self.log else f"{cause}"


class Worker:
    """Only a call starts a process, so that no library loads while a rival is timed.

    `create_service` is pickled, and makes the object there. `refusals` are the exceptions that
    leave the object usable, and reach the caller as they are. `environment` adds to the driver's.
    `log` gets the process's output and tracebacks; without one, its output goes to standard error.
    """

    def __init__(
        self,
        create_service: Callable[[], object],
        *,
        refusals: tuple[type[Exception], ...] = (),
        environment: Mapping[str, str] | None = None,
        log: Path | None = None,
        answer_seconds: float | None = None,
    ) -> None:
        self._launch = Launch(create_service, refusals, prints_tracebacks=log is not None)
        self._environment, self._log = environment or {}, log
        self._answer_seconds = answer_seconds
        self._process: _Process | None = None

    @property
    def pid(self) -> int | None:
        return self._process.child.pid if self._process else None

    def call(self, method: str, *arguments: object) -> Any:
        """After a WorkerError, the next call gets a new, unpinned process and a new object."""
        try:
            if not self._process:
                self._process = _Process(self._environment, self._log)
                self._process.exchange(self._launch, self._answer_seconds)
            return self._process.exchange((method, arguments), self._answer_seconds)
        except WorkerError:
            self.close()
            raise

    def pin(self, cpus: list[int]) -> None:
        """Threads that wake together may otherwise start on one core, and spin in turns."""
        if self.pid:
            machine.pin_threads(self.pid, set(cpus[:1]), set(cpus[1:] or cpus))

    def unpin(self) -> None:
        """Libraries size and place new threads by the CPUs that they find."""
        if self.pid:
            machine.pin_threads(self.pid, machine.available_cpus(), machine.available_cpus())

    def close(self) -> None:
        if self._process:
            self._process.close()
            self._process = None
