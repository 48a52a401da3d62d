"""Each kind of check that a HealthGate has."""

import json
import socket
import sys
import threading
from dataclasses import dataclass

import psutil
import pytest

from testbed.aws import Error, Fault, wire
from testbed.engine import resource
from testbed.web import HOST, WebServer, self_signed


def judge(stack, passing, failing):
    """Runs gates side by side. `failing` maps a name to inputs and to what the error must say."""

    def program():
        for name, inputs in passing.items():
            resource("HealthGate", name, **{"interval": "10ms", "timeout": "1m"} | inputs)
        for name, (inputs, _) in failing.items():
            resource("HealthGate", name, **{"interval": "500ms", "timeout": "4s"} | inputs)

    result = stack.up(program, "--continue-on-error", "--parallel", "32", fail=True)
    assert result.state.names == set(passing), result.errors()
    for name, (_, words) in failing.items():
        assert words in result.errors(name)
    return result


def python(code, *arguments):
    return [sys.executable, "-I", "-S", "-c", code, *map(str, arguments)]


def test_http_judges_status_and_body(stack):
    released = threading.Event()
    pages = {
        "empty": (204, ""),
        "standby": (429, "standby"),
        "moved": (302, ""),
        "green": (200, '{"status": "grün"}'),
        "red": (200, '{"status":\n"red"}'),
        "huge": (200, "x" * 2**21 + "grün"),
    }

    def answer(path):
        if path == "slow":
            released.wait()
        return pages.get(path, (200, ""))

    with WebServer() as web:
        web.answer = answer

        def get(path, **expected):
            return {"http": {"url": f"{web.url}/{path}", **expected}}

        passing = {
            "any-2xx": get("empty"),
            "listed": get("standby", statuses=[200, 429]),
            "body": get("green", bodyContains="grün"),
        }
        failing = {
            "unlisted": (get("empty", statuses=[200]), "answered with status 204"),
            "redirect": (get("moved"), "answered with status 302"),
            "other-body": (get("red", bodyContains="grün"), '`bodyContains`: {"status": "red"}'),
            "beyond-limit": (get("huge", bodyContains="grün"), "without the text"),
            "slow": (get("slow") | {"attemptTimeout": "50ms"}, "its `attemptTimeout` of 50ms"),
        }
        try:
            assert len(judge(stack, passing, failing).errors("beyond-limit")) < 2000
        finally:
            released.set()


def test_https_verifies_the_server(stack, tmp_path):
    _, stranger = self_signed(tmp_path)
    tls, certificate = self_signed(tmp_path)
    with WebServer(tls) as web:
        refused = "invalid peer certificate"
        judge(
            stack,
            {"trusted": {"http": {"url": web.url, "caCertificates": certificate}}},
            {
                "system": ({"http": {"url": web.url}}, refused),
                "stranger": ({"http": {"url": web.url, "caCertificates": stranger}}, refused),
            },
        )
        assert len(web.visits) == 1


def test_tcp_needs_a_listener_and_every_check_of_a_gate_must_pass(stack):
    with WebServer() as web, socket.socket() as unused:
        unused.bind((HOST, 0))
        opened = {"tcp": {"host": HOST, "port": web.port}}
        closed = {"tcp": {"host": HOST, "port": unused.getsockname()[1]}}
        failing = {
            "closed": (closed | {"http": {"url": f"{web.url}/never"}}, "Connection refused"),
            "no-server": ({"http": {"url": f"http://{HOST}:{closed['tcp']['port']}"}}, "refused"),
            "last": (opened | {"command": python("raise SystemExit(3)")}, "exit status: 3"),
        }
        judge(stack, {"open": opened}, failing)
        assert web.visits == []


def test_a_command_gets_its_arguments_as_given_and_leaves_no_process(stack, tmp_path):
    seen, children = tmp_path / "seen.json", tmp_path / "children"
    arguments = ["two words", "$HOME", "a;b", "*", "'", ""]
    record = "import json, sys; json.dump(sys.argv[2:], open(sys.argv[1], 'w'))"
    hang = ["sh", "-c", 'sleep 120 & echo $! >> "$0"; wait', str(children)]
    complain = "import sys; print('joining'); sys.exit('2 of 5 peers')"
    passing = {
        "arguments": {"command": python(record, seen, *arguments)},
        "talkative": {"command": python("print('x' * 2**22)")},
        "no-input": {"command": python("import sys; sys.stdin.read()")},
    }
    failing = {
        "exit": ({"command": python(complain)}, "exit status: 1: joining 2 of 5 peers"),
        "hang": ({"command": hang, "attemptTimeout": "1s"}, "its `attemptTimeout` of 1s"),
        "unsplit": ({"command": ["./check --all"], "timeout": "1h"}, "No shell splits"),
    }
    judge(stack, passing, failing)
    assert json.loads(seen.read_text()) == arguments
    pids = [int(line) for line in children.read_text().split()]
    alive = [p for p in psutil.process_iter(["status"]) if p.pid in pids]
    assert pids and [p for p in alive if p.info["status"] != psutil.STATUS_ZOMBIE] == []


@dataclass(frozen=True)
class Reports(Fault):
    """Answers DescribeInstanceStatus with one status check that is not ok."""

    check: str
    status: str

    def apply(self, request, proceed, removed):
        checks = {name: {"status": "ok"} for name in ("systemStatus", "instanceStatus")}
        checks[self.check] = {"status": self.status}
        found = {"instanceState": {"name": "running"}, **checks}
        return wire.success(request, {"instanceStatusSet": [found]})


def test_ec2_waits_for_every_status_check_in_the_gates_account_and_region(aws, stack):
    member, region = aws.create_organization(2)[1], "eu-west-1"
    ec2 = aws.client("ec2", member, region)
    image = ec2.describe_images(Owners=["amazon"])["Images"][0]["ImageId"]
    names = ["booting", "system", "volumes", "stopped", "terminated", "denied"]
    made = ec2.run_instances(ImageId=image, MinCount=len(names), MaxCount=len(names))
    ids = {name: i["InstanceId"] for name, i in zip(names, made["Instances"], strict=True)}
    ec2.stop_instances(InstanceIds=[ids["stopped"]])
    ec2.terminate_instances(InstanceIds=[ids["terminated"]])

    def asks_for(name):
        return lambda call: call.params.get("InstanceId.1") == ids[name]

    aws.inject(Reports("instanceStatus", "initializing"), when=asks_for("booting"), times=2)
    aws.inject(Reports("systemStatus", "impaired"), when=asks_for("system"))
    aws.inject(Reports("attachedEbsStatus", "impaired"), when=asks_for("volumes"))
    aws.inject(Error("UnauthorizedOperation", status=403), when=asks_for("denied"))

    def gate(name, **more):
        return {"ec2": {"instanceId": ids[name]}, "session": member, "region": region, **more}

    failing = {
        "system": (gate("system"), f"the system status check of {ids['system']} is impaired"),
        "volumes": (gate("volumes"), "the attached EBS status check"),
        "stopped": (gate("stopped"), "is stopped"),
        "elsewhere": (gate("stopped", region="us-east-1"), f"no {ids['stopped']} in us-east-1"),
        # Waiting cannot help these two.
        "terminated": (gate("terminated", timeout="1h"), f"{member}, region {region}: it is term"),
        "denied": (gate("denied", timeout="1h"), "UnauthorizedOperation"),
    }
    judge(stack, {"booting": gate("booting")}, failing)
    assert len(aws.calls.where(when=asks_for("booting"))) == 3

    aws.calls.clear()
    stack.refresh()
    stack.destroy()
    assert aws.calls == []


URL = f"http://{HOST}/"
NO_CERTIFICATE = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
BAD_INPUTS = {
    "no-check": ({"triggers": [1]}, "at least one of"),
    "shell-line": ({"command": "true"}, "put it in a list"),
    "no-program": ({"command": [""]}, "the program's name is empty"),
    "instance": ({"ec2": {"instanceId": ""}}, "not an instance's id"),
    "host": ({"tcp": {"host": f"{HOST}:80", "port": 80}}, "no scheme, port or brackets"),
    "port": ({"tcp": {"host": HOST, "port": 65536}}, "at most 65535"),
    "scheme": ({"http": {"url": f"{HOST}/health"}}, "not a URL"),
    "no-host": ({"http": {"url": "http://:8080/"}}, "has no host"),
    "url-port": ({"http": {"url": f"http://{HOST}:99999/"}}, "its port is not"),
    "password": ({"http": {"url": f"http://me:word@{HOST}/"}}, "set `Authorization`"),
    "status": ({"http": {"url": URL, "statuses": [20]}}, "at least 200"),
    "header": ({"http": {"url": URL, "headers": {"X": "a\nb"}}}, "not allowed in HTTP"),
    "ca-path": ({"http": {"url": URL, "caCertificates": "ca.pem"}}, "not its path"),
    "ca-damaged": ({"http": {"url": URL, "caCertificates": NO_CERTIFICATE}}, "not certificates"),
    "interval": ({"command": ["true"], "interval": "5"}, "has a unit"),
    "hopeless": ({"command": ["true"], "consecutiveSuccesses": 3, "timeout": "10s"}, "too short"),
}


@pytest.mark.parametrize("name", BAD_INPUTS)
def test_bad_input_fails_in_a_preview(stack, name):
    inputs, words = BAD_INPUTS[name]
    result = stack.preview(lambda: resource("HealthGate", "gate", **inputs), fail=True)
    assert words in result.errors()
