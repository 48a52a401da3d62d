"""Faults that tests inject into chosen calls."""

import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from .calls import Call
from .wire import AwsError, Disconnect, Protocol, Reply, Request

Proceed = Callable[[], Reply]


class Fault(ABC):
    @abstractmethod
    def apply(self, request: Request, proceed: Proceed, removed: threading.Event) -> Reply:
        """Answers in place of AWS; `proceed` runs the real call. Waits must end on `removed`."""


@dataclass(frozen=True)
class Error(Fault):
    """Answers with an AWS error. The call has no effect."""

    code: str
    message: str = "Injected by the test bed."
    status: int = 400

    def apply(self, request: Request, proceed: Proceed, removed: threading.Event) -> Reply:
        raise AwsError(self.code, self.message, self.status)


class Throttle(Fault):
    """Answers with the throttling error that the service uses."""

    def apply(self, request: Request, proceed: Proceed, removed: threading.Event) -> Reply:
        usual = "ThrottlingException" if request.protocol is Protocol.JSON else "Throttling"
        code, status = {
            "ec2": ("RequestLimitExceeded", 503),
            "organizations": ("TooManyRequestsException", 400),
            "s3": ("SlowDown", 503),
            "sso": ("TooManyRequestsException", 429),
        }.get(request.service, (usual, 400))
        raise AwsError(code, "Rate exceeded", status)


@dataclass(frozen=True)
class Latency(Fault):
    """Delays the call, and so its effect."""

    seconds: float

    def apply(self, request: Request, proceed: Proceed, removed: threading.Event) -> Reply:
        removed.wait(self.seconds)
        return proceed()


class Hang(Fault):
    """Never answers. On removal or reset the connection is dropped, and the call has no effect."""

    def apply(self, request: Request, proceed: Proceed, removed: threading.Event) -> Reply:
        removed.wait()
        raise Disconnect


class ResetConnection(Fault):
    """Resets the connection. The call has no effect."""

    def apply(self, request: Request, proceed: Proceed, removed: threading.Event) -> Reply:
        raise Disconnect


class DropReply(Fault):
    """Lets the call take effect, then resets the connection."""

    def apply(self, request: Request, proceed: Proceed, removed: threading.Event) -> Reply:
        with contextlib.suppress(AwsError):
            proceed()
        raise Disconnect


class Injection:
    """A fault in force, until `remove()` or the end of a `with` block."""

    def __init__(self, fault: Fault, selects: Callable[[Call], bool], times: int | None) -> None:
        self.hits = 0
        self._fault, self._selects, self._times = fault, selects, times
        self._removed = threading.Event()

    def remove(self) -> None:
        self._removed.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def wrap(self, request: Request, call: Call, proceed: Proceed) -> Proceed:
        """Puts the fault in front of `proceed` if it applies. The caller holds the lock."""
        if self._removed.is_set() or self.hits == self._times or not self._selects(call):
            return proceed
        self.hits += 1
        return lambda: self._fault.apply(request, proceed, self._removed)
