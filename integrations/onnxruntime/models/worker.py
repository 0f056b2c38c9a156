"""A session in a stopped worker, whose failures say which of the contenders it was."""

from contextlib import closing
from functools import partial
from typing import Any

from timing.errors import ServiceError, WorkerError
from timing.worker import Worker

from .contenders import Contender, Setup
from .errors import RunError
from .session import Session


def _open_session(setup: Setup) -> Session:
    """Imports here, so that a worker loads no runtime but its own."""
    if setup.contender is Contender.OPENVINO:
        from .openvino_session import OpenVinoSession

        return OpenVinoSession(setup)
    from .onnxruntime_session import OnnxRuntimeSession

    return OnnxRuntimeSession(setup)


class SessionWorker(Worker):
    """It has no time limit, since a user's own model may be of any size."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(partial(_open_session, setup))
        self._label = setup.contender.label

    def call(self, method: str, *arguments: object) -> Any:
        try:
            return super().call(method, *arguments)
        except ServiceError as error:
            raise RunError(f"{self._label}: {error.message}") from None
        except WorkerError as error:
            raise RunError(f"{self._label}: the process died ({error})") from None


def start_worker(setup: Setup) -> closing[SessionWorker]:
    return closing(SessionWorker(setup))
