"""The ways in which a worker fails."""


class WorkerError(Exception):
    """A worker crashed, hung or raised something unforeseen."""


class ServiceError(WorkerError):
    """Stands for what a service raised, since a library's own exception may not be picklable."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind, self.message = kind, message

    def __str__(self) -> str:
        return f"{self.kind}: {' '.join(self.message.split())}"
