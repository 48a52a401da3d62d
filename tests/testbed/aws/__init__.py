"""AWS on loopback: moto, behind a layer that enforces AWS's rules, records calls and adds faults."""

from .accounts import Keys
from .calls import Call, Calls
from .fake import FakeAws
from .faults import DropReply, Error, Fault, Hang, Injection, Latency, ResetConnection, Throttle
from .regions import DEFAULT_REGIONS
from .shared_files import SharedFiles

__all__ = [
    "DEFAULT_REGIONS",
    "Call",
    "Calls",
    "DropReply",
    "Error",
    "FakeAws",
    "Fault",
    "Hang",
    "Injection",
    "Keys",
    "Latency",
    "ResetConnection",
    "SharedFiles",
    "Throttle",
]
