"""A session in a process of its own, which is stopped whenever it is not answering a call.

Its thread pool can then spin between its own runs, as it does by default, yet never while its
rival is timed.
"""

import ctypes
import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from compare import machine

from .errors import RunError
from .session import Session, Setup

PR_SET_PDEATHSIG = 1


def _serve(connection: Connection, setup: Setup) -> None:
    os.setsid()  # out of reach of the shell's job control, which would wake it
    # A stopped process would not notice that its driver had been killed.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    os.dup2(2, 1)  # standard output is for the report
    try:
        session = Session(setup)
        while True:
            method, arguments = connection.recv()
            connection.send(getattr(session, method)(*arguments))
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        connection.send(RunError(f"{setup.description}: {str(error).strip()}"))


class Worker:
    def __init__(self, process: BaseProcess, connection: Connection, setup: Setup) -> None:
        assert process.pid is not None
        self._process, self._connection, self._setup = process, connection, setup
        self.pid = process.pid

    def call(self, method: str, *arguments: object) -> Any:
        """Calls a method of its Session."""
        try:
            os.kill(self.pid, signal.SIGCONT)
            # A worker that failed to start has hung up, but its answer says why.
            with suppress(ConnectionError):
                self._connection.send((method, arguments))
            answer = self._connection.recv()
        except (EOFError, OSError):
            raise RunError(self._cause_of_death()) from None
        if isinstance(answer, RunError):
            raise answer
        os.kill(self.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return answer

    def pin(self, cpus: list[int]) -> None:
        """Threads that wake together may otherwise start on one core, and spin in turns."""
        machine.pin_threads(self.pid, set(cpus[:1]), set(cpus[1:] or cpus))

    def _cause_of_death(self) -> str:
        self._process.join()
        status = self._process.exitcode or 0
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return f"{self._setup.description}: the process died ({cause})"


@contextmanager
def start_worker(setup: Setup) -> Iterator[Worker]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, setup))
    with theirs:
        process.start()
    try:
        yield Worker(process, ours, setup)
    finally:
        process.kill()
        process.join()
        ours.close()
