"""The plugin protocol, spoken straight to the binary."""

import json
import random
import re
import signal
import socket
import time
from contextlib import suppress

import grpc
import psutil
import pytest
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import plugin_pb2
from pulumi.runtime.proto import provider_pb2 as pb

from testbed.aws import Hang
from testbed.engine import UNKNOWN
from testbed.engine.program import schema
from testbed.engine.state import SECRET, SIGNATURE
from testbed.plugin import FakeEngine, Plugin, struct
from testbed.samples import ROLE, recorder

RULE = {"source": {"owner": "AWS", "sourceIdentifier": "ROOT_ACCOUNT_MFA_ENABLED"}}
# Cancel is meant to end the provider's work.
METHODS = [
    method.name
    for method in pb.DESCRIPTOR.services_by_name["ResourceProvider"].methods
    if method.name != "Cancel"
]


def urn(token):
    return f"urn:pulumi:test::test::{token}::it"


RECORDER = urn("awsmux:cfg:Recorder")


@pytest.fixture
def engine():
    engine = FakeEngine()
    yield engine
    engine.stop()


@pytest.fixture
def plugin(aws, engine):
    with Plugin([engine.address], aws.env()) as plugin:
        yield plugin


def configure(plugin):
    return plugin.rpc.Configure(pb.ConfigureRequest(args=struct({}), acceptSecrets=True))


def check(plugin, urn, inputs, **fields):
    return plugin.rpc.Check(pb.CheckRequest(urn=urn, news=struct(inputs), **fields), timeout=30)


def assert_still_works(plugin):
    assert list(check(plugin, RECORDER, {"roleArn": ROLE}).failures) == []


def test_the_first_line_is_a_port_on_loopback_only(plugin):
    assert re.fullmatch(r"\d+\n", plugin.first_line)
    sockets = psutil.Process(plugin.process.pid).net_connections()
    listening = [tuple(s.laddr) for s in sockets if s.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", int(plugin.first_line))]


def test_the_engines_logging_flags_come_before_its_address(aws, engine, tmp_path):
    flags = ["--logtostderr", "-v=9", "--tracing", (tmp_path / "trace").as_uri()]
    with Plugin([*flags, engine.address], aws.env()) as plugin:
        configure(plugin)
        check(plugin, RECORDER, {"roleArn": ROLE, "region": "eu-west-9"})
        assert eventually(lambda: any("eu-west-9" in message for message in engine.messages))


def test_a_provider_started_by_hand_logs_to_the_engine_that_attaches(aws, engine):
    with Plugin([], aws.env()) as plugin:
        plugin.rpc.Attach(plugin_pb2.PluginAttach(address=engine.address))
        configure(plugin)
        check(plugin, RECORDER, {"roleArn": ROLE, "region": "eu-west-9"})
        assert eventually(lambda: any("eu-west-9" in message for message in engine.messages))


def test_schema_and_version_need_no_configuration_and_no_aws(aws, plugin):
    served = json.loads(plugin.rpc.GetSchema(pb.GetSchemaRequest()).schema)
    assert "awsmux:cc/sqs:Queue" in served["resources"]
    for section in ("resources", "types"):
        served[section] = {
            token: entry for token, entry in served[section].items() if ":cc/" not in token
        }
    assert served == schema()
    assert plugin.rpc.GetPluginInfo(Empty()).version == schema()["version"]
    assert aws.calls == []


def test_handshake_and_configure_announce_the_same_abilities(plugin, engine):
    shaken = plugin.rpc.Handshake(pb.ProviderHandshakeRequest(engine_address=engine.address))
    configured = configure(plugin)

    assert shaken.accept_secrets and configured.acceptSecrets
    assert shaken.accept_resources == configured.acceptResources
    assert shaken.supports_autonaming_configuration and configured.supports_autonaming_configuration
    assert configured.supportsPreview


def test_the_same_seed_gives_the_same_automatic_name(plugin):
    configure(plugin)

    names = [
        check(plugin, urn("awsmux:cfg:Rule"), RULE, randomSeed=seed * 32).inputs["name"]
        for seed in (b"a", b"a", b"b")
    ]

    assert names[0] == names[1] != names[2]


def test_diff_leaves_out_the_paths_that_it_is_told_to_ignore(plugin):
    configure(plugin)
    old = check(plugin, RECORDER, {"roleArn": ROLE}).inputs
    made = plugin.rpc.Create(pb.CreateRequest(urn=RECORDER, properties=old))
    new = check(plugin, RECORDER, {"roleArn": f"{ROLE}-2"}, olds=old).inputs

    def diff(**fields):
        request = pb.DiffRequest(
            urn=RECORDER, id=made.id, olds=made.properties, old_inputs=old, news=new, **fields
        )
        return plugin.rpc.Diff(request)

    assert list(diff().detailedDiff) == ["roleArn"]
    assert diff(ignoreChanges=["roleArn"]).changes == pb.DiffResponse.DIFF_NONE


def test_messages_may_exceed_four_mebibytes_both_ways(plugin):
    configure(plugin)
    rules = {f"rule-{i}": RULE | {"description": "x" * 250} for i in range(20_000)}
    inputs = {"region": "us-east-1", "s3BucketName": "history", "rules": rules}

    reply = check(plugin, urn("awsmux:cfg:Baseline"), inputs)

    assert list(reply.failures) == [] and reply.ByteSize() > 4 * 2**20


def nested(levels):
    return {"a": nested(levels - 1)} if levels else "leaf"


def chain(roles):
    return "awsmux1:aws:111111111111" + ",account=111111111111" * roles


@pytest.mark.parametrize(
    ("within", "past", "message"),
    [
        ({"description": "x" * 15 * 2**20}, {"description": "x" * 17 * 2**20}, "16 MiB"),
        ({"assumeRolePolicy": nested(28)}, {"assumeRolePolicy": nested(29)}, "28 levels"),
        (
            {"assumeRolePolicy": json.dumps(nested(127))},
            {"assumeRolePolicy": "[" * 10**6},
            "recursion limit",
        ),
        ({"session": chain(64)}, {"session": chain(100_000)}, "64 roles"),
    ],
    ids=["size", "nesting", "nesting-in-text", "chain"],
)
def test_input_past_a_limit_is_refused_by_name(plugin, within, past, message):
    configure(plugin)

    def complaint(inputs):
        try:
            reply = check(plugin, urn("awsmux:iam:Role"), {"assumeRolePolicy": "{}"} | inputs)
        except grpc.RpcError as error:
            return error.details()
        return " ".join(failure.reason for failure in reply.failures)

    assert message not in complaint(within)
    assert message in complaint(past)


def test_the_limits_hold_for_configuration_too(plugin):
    with pytest.raises(grpc.RpcError) as refusal:
        plugin.rpc.CheckConfig(pb.CheckRequest(news=struct({"defaultTags": nested(29)})))

    assert "28 levels" in refusal.value.details()


def test_cancel_is_answered_at_once_and_ends_a_hanging_call(aws, plugin):
    configure(plugin)
    hang = aws.inject(Hang(), service="config")
    inputs = check(plugin, RECORDER, {"roleArn": ROLE}).inputs
    create = plugin.rpc.Create.future(pb.CreateRequest(urn=RECORDER, properties=inputs))
    assert eventually(lambda: hang.hits)

    plugin.rpc.Cancel(Empty(), timeout=2)

    assert "cancel" in create.exception(timeout=4).details().lower()


def test_requests_before_configure_are_errors(aws, plugin):
    with pytest.raises(grpc.RpcError) as refusal:
        plugin.rpc.Create(pb.CreateRequest(urn=RECORDER, properties=struct({"roleArn": ROLE})))

    assert "configure" in refusal.value.details().lower()
    assert aws.calls == []


def test_bytes_that_are_no_request_do_not_kill_it(plugin):
    configure(plugin)
    noise = random.Random(1)
    with socket.create_connection(("127.0.0.1", int(plugin.first_line))) as raw:
        raw.sendall(noise.randbytes(4096))
    for method in [*METHODS, "NoSuchMethod"]:
        call = plugin.channel.unary_unary(f"/pulumirpc.ResourceProvider/{method}")
        with pytest.raises(grpc.RpcError):
            call(b"\xff" + noise.randbytes(200), timeout=10)

    assert_still_works(plugin)


def nonsense(noise, keys, depth=0):
    leaves = [
        *(None, True, -1, 0.5, 1e308, float("nan"), "", "é@%,=:", "x" * 999, UNKNOWN),
        *("us-east-1", ROLE, "awsmux1:aws:111111111111", "awsmux1:::,,=", [], {}),
        *({SIGNATURE: SECRET}, {SIGNATURE: SECRET, "value": "x"}, {SIGNATURE: "what"}),
    ]
    if depth == 0 or (depth < 3 and noise.random() < 0.2):
        return {key: nonsense(noise, keys, depth + 1) for key in noise.sample(keys, 3)}
    return [noise.choice(leaves)] if noise.random() < 0.1 else noise.choice(leaves)


def test_well_formed_nonsense_never_panics(aws, plugin):
    configure(plugin)
    noise = random.Random(2)
    for token, spec in schema()["resources"].items():
        keys = [*spec["inputProperties"], *spec["properties"], "__target", "__unfinished"]
        for _ in range(15):
            old, new = (struct(nonsense(noise, keys)) for _ in range(2))
            named = {"urn": noise.choice([urn(token)] * 9 + ["", "urn:"])}
            found = named | {"id": noise.choice(["", "x", "@@", "%4", "é:@é@é"])}
            for call, request in [
                (plugin.rpc.Check, pb.CheckRequest(**named, olds=old, news=new)),
                (plugin.rpc.Diff, pb.DiffRequest(**found, olds=old, news=new, ignoreChanges=["["])),
                (plugin.rpc.Create, pb.CreateRequest(**named, properties=new, preview=True)),
                (plugin.rpc.Read, pb.ReadRequest(**found, properties=old, inputs=new)),
                (plugin.rpc.Update, pb.UpdateRequest(**found, olds=old, news=new, timeout=1e300)),
                (plugin.rpc.Delete, pb.DeleteRequest(**found, properties=old, timeout=-1)),
            ]:
                error = call.future(request, timeout=20).exception()
                assert error is None or "panic" not in error.details().lower(), request

    assert_still_works(plugin)


def test_it_exits_when_the_engine_stops_listening(plugin, engine):
    configure(plugin)

    engine.stop()

    assert eventually(lambda: plugin.process.poll() is not None, seconds=20)


def test_it_exits_on_the_interrupt_that_follows_cancel(plugin):
    plugin.rpc.Cancel(Empty())

    plugin.process.send_signal(signal.SIGINT)

    assert eventually(lambda: plugin.process.poll() is not None, seconds=5)


def test_it_does_not_outlive_an_engine_that_was_killed(aws, stack):
    hang = aws.inject(Hang(), service="config")
    run = stack.start("up", recorder)
    run.wait_until(lambda: hang.hits)
    [provider] = run.providers()

    def gone():
        with suppress(psutil.NoSuchProcess):
            return provider.status() == psutil.STATUS_ZOMBIE
        return True

    run.process.kill()
    try:
        assert eventually(gone, seconds=20)
    finally:
        with suppress(psutil.NoSuchProcess):
            provider.kill()


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()
