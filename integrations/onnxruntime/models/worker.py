"""A session in a stopped worker, whose failures say which of the rivals it was."""

from contextlib import closing
from functools import partial
from typing import Any

from timing.errors import ServiceError, WorkerError
from timing.worker import Worker

from .errors import RunError
from .session import Session, Setup


class SessionWorker(Worker):
    """It has no time limit, since a user's own model may be of any size."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(partial(Session, setup))
        self._description = setup.description

    def call(self, method: str, *arguments: object) -> Any:
        try:
            return super().call(method, *arguments)
        except ServiceError as error:
            raise RunError(f"{self._description}: {error.message}") from None
        except WorkerError as error:
            raise RunError(f"{self._description}: the process died ({error})") from None


def start_worker(setup: Setup) -> closing[SessionWorker]:
    return closing(SessionWorker(setup))
