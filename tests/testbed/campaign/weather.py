"""The faults of one run: a share of failing calls, and at most one incident."""

import contextlib
import threading
import time
from collections import Counter
from enum import Enum
from random import Random

import psutil

from ..aws import DropReply, Error, FakeAws, ResetConnection, Throttle
from ..aws.faults import Fault, Proceed
from ..aws.wire import AwsError, Disconnect, Reply, Request
from ..engine import Run

CALL_FAULTS: dict[str, Fault] = {
    "throttle": Throttle(),
    "500": Error("InternalFailure", status=500),
    "503": Error("ServiceUnavailable", status=503),
    "reset": ResetConnection(),
    "lost reply": DropReply(),
}


class Incident(Enum):
    NONE = "none"
    EXPIRY = "credentials expire"
    INTERRUPT = "Ctrl-C"
    TERMINATE = "Ctrl-C twice"
    KILL = "kill -9"


class Weather(Fault):
    """A call's fate depends on the seed and on what it is, not on the order of arrival."""

    def __init__(self, aws: FakeAws, seed: str, calls: int, tally: Counter[str]) -> None:
        """The incident comes within the first `calls` calls."""
        chance = Random(seed)
        self.incident = chance.choice(list(Incident))
        self.struck = False
        self._aws, self._seed, self._tally = aws, seed, tally
        self._kinds = chance.sample(sorted(CALL_FAULTS), chance.randint(1, len(CALL_FAULTS)))
        self._share = chance.choice([0.05, 0.1, 0.2])
        self._countdown = chance.randint(1, calls)
        self._attempts: Counter[tuple[object, ...]] = Counter()
        self._lock = threading.Lock()
        self._started = threading.Event()

    def __str__(self) -> str:
        incident = self.incident.value if self.struck else "none"
        return f"{self._share:.0%} of calls meet {', '.join(self._kinds)}; incident: {incident}"

    @property
    def lost_the_provider(self) -> bool:
        return self.struck and self.incident in (Incident.TERMINATE, Incident.KILL)

    def over(self, run: Run) -> None:
        self._run = run
        self._started.set()

    def apply(self, request: Request, proceed: Proceed, removed: threading.Event) -> Reply:
        keys = self._aws.accounts.find(request.access_key)
        call = (keys and keys.role, request.service, request.region, request.action)
        with self._lock:
            self._attempts[call] += 1
            self._countdown -= 1
            is_due, chance = (
                self._countdown == 0,
                Random(f"{self._seed}{call}{self._attempts[call]}"),
            )
        if is_due and self.incident is not Incident.NONE:
            self.struck = True
            self._tally[self.incident.value] += 1
            return self._strike(proceed)
        if chance.random() >= self._share:
            return proceed()
        kind = chance.choice(self._kinds)
        self._tally[kind] += 1
        return CALL_FAULTS[kind].apply(request, proceed, removed)

    def _strike(self, proceed: Proceed) -> Reply:
        self._started.wait()
        if self.incident is Incident.EXPIRY:
            for keys in list(self._aws.accounts.keys.values()):
                keys.expires = keys.expires and time.time()
            return proceed()
        if self.incident is Incident.INTERRUPT:
            self._run.interrupt()
            return proceed()
        # The worst moment: AWS has acted, and the provider will never hear of it.
        with contextlib.suppress(AwsError):
            proceed()
        if self.incident is Incident.KILL:
            for provider in self._run.providers():
                with contextlib.suppress(psutil.NoSuchProcess):
                    provider.kill()
        else:
            self._run.interrupt()
            # Two signals that arrive together count as one.
            time.sleep(0.1)
            self._run.interrupt()
        raise Disconnect
