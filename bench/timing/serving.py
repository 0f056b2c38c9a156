"""What runs in a worker's process."""

import ctypes
import os
import signal
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from .errors import ServiceError

PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Launch:
    """The driver's first request. Each later one is a method's name and its arguments."""

    create_service: Callable[[], object]
    refusals: tuple[type[Exception], ...]
    prints_tracebacks: bool


def _receive(connection: Connection) -> Any:
    try:
        return connection.recv()
    except EOFError:
        os._exit(0)  # the libraries' destructors run in no safe order at exit


def _failure(error: Exception, launch: Launch) -> ServiceError:
    if launch.prints_tracebacks:
        traceback.print_exc()
    return ServiceError(type(error).__name__, str(error).strip())


def _answer(service: object, launch: Launch, method: str, arguments: tuple[object, ...]) -> object:
    try:
        return getattr(service, method)(*arguments)
    except launch.refusals as refusal:
        return refusal
    except Exception as error:  # a library may raise anything, and the driver should say what
        return _failure(error, launch)


def serve(descriptor: int) -> None:
    # A stopped process would not notice that its driver had been killed.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    connection = Connection(descriptor)
    launch: Launch = _receive(connection)
    try:
        service = launch.create_service()
    except Exception as error:
        connection.send(_failure(error, launch))
        return
    connection.send(None)
    while True:
        connection.send(_answer(service, launch, *_receive(connection)))
