"""A worker process: python -m compare.worker_main SOCKET_FD SHIM NAME."""

import ctypes
import os
import signal
import sys
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

from .errors import UnsupportedError, WorkerError
from .services import PADFUSE, PadfuseService, PeerService, Service

PR_SET_PDEATHSIG = 1


def answer(service: Service, method: str, arguments: tuple[object, ...]) -> object:
    try:
        return getattr(service, method)(*arguments)
    except UnsupportedError as refusal:
        return refusal
    except Exception as error:  # a peer may raise anything, and the other layers should still run
        traceback.print_exc()
        return WorkerError(f"{type(error).__name__}: {' '.join(str(error).split())}")


def main() -> None:
    # A stopped process would not notice that its driver had been killed.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    descriptor, shim, name = sys.argv[1:]
    connection = Connection(int(descriptor))
    service = PadfuseService(Path(shim)) if name == PADFUSE else PeerService(Path(shim), name)
    while True:
        try:
            method, arguments = connection.recv()
        except EOFError:
            os._exit(0)  # the peers' destructors run in no safe order at exit
        connection.send(answer(service, method, arguments))


if __name__ == "__main__":
    main()
