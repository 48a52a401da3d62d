"""What a run shows of itself: advice on --parallel, metrics and traces."""

import json
import socket
import time
from http.client import HTTPConnection

from testbed.aws import Throttle
from testbed.crowd import HOLD, PUT, WIDE, grant, grants
from testbed.engine import Secret, session
from testbed.load import Metrics

SERIAL = {"group": "serial"}


def samples(text):
    lines = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in lines}


def total(metrics, name, label=""):
    prefix = f"awsmux_{name}"
    return sum(v for key, v in metrics.items() if key.split("{")[0] == prefix and label in key)


def scrape(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    try:
        connection.request("GET", "/metrics")
        return samples(connection.getresponse().read().decode())
    finally:
        connection.close()


def test_a_long_queue_with_no_arrivals_brings_advice_on_parallel_once(aws, stack):
    with aws.inject(HOLD, action=PUT) as held:
        run = stack.start("up", grants(4, concurrency=SERIAL), "--parallel", "3")
        run.wait_until(lambda: held.hits)
        time.sleep(34)

    assert run.wait().warnings().count("raise --parallel") == 1


def test_metrics_are_served_during_a_run_and_written_at_its_end(aws, stack, tmp_path):
    served, file = Metrics(), tmp_path / "metrics.txt"
    port, env = served.port, served.env | {"AWSMUX_METRICS_FILE": str(file)}
    aws.inject(Throttle(), action=PUT, times=2)

    with aws.inject(HOLD, action=PUT, when=lambda _: len(aws.calls.where(action=PUT)) > 2) as held:
        run = stack.start("up", grants(3, concurrency=SERIAL), *WIDE, env=env)
        run.wait_until(lambda: held.hits and total(scrape(port), "queued", "group") == 2)
        live = scrape(port)
    up = run.wait()

    assert total(live, "active_operations") == 1
    assert total(live, "live_generations") >= 1
    final = samples(file.read_text())
    assert total(final, "aws_calls_total") == len(aws.calls)
    assert total(final, "throttles_total") == total(final, "retries_total") == 2
    assert total(final, "operation_duration_seconds_count", 'operation="create"') == 3
    assert total(final, "queue_wait_seconds_count", "group") == 3
    assert total(final, "cache_lookups_total", "hit") > 0
    assert total(final, "active_operations") == total(final, "queued") == 0
    assert aws.management_account not in file.read_text()
    assert not up.warnings()


def test_traces_are_json_lines_with_every_call_and_no_secret(aws, stack, tmp_path):
    member = aws.create_organization(2)[1]
    aws.create_role(member, "deploy", external_id="hush-external-id")
    keys, file = aws.new_keys(), tmp_path / "log.jsonl"
    stack.configure(
        accessKey=keys.access_key,
        secretKey=Secret(keys.secret_key),
        defaultTags={"tags": {"note": Secret("hush-tag")}},
        credentials={"deploy": {"externalId": Secret("hush-external-id")}},
    )

    def program():
        inputs = {"accountId": member, "roleName": "deploy", "credentialsName": "deploy"}
        grant(0, session=session("session", **inputs))

    stack.up(program, env={"AWSMUX_LOG": "trace", "AWSMUX_LOG_FILE": str(file)})

    text = file.read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    urn = stack.urn("cfg:AggregateAuthorization", "grant-0")
    assert any(line.get("urn") == urn and line["succeeded"] for line in lines)
    assert all(action in text for action in aws.calls.actions)
    issued = aws.accounts.find(aws.calls.where(action=PUT)[0].access_key)
    for secret in ("hush", keys.secret_key, issued.secret_key, issued.token):
        assert secret not in text


def test_without_a_file_traces_of_the_chosen_level_reach_the_console(stack):
    text = stack.up(grants(1), env={"AWSMUX_LOG": "info"}).text

    assert '"operation":"create"' in text and '"level":"DEBUG"' not in text


def test_telemetry_that_cannot_start_is_a_warning(stack, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        env = {
            "AWSMUX_LOG": "loud",
            "AWSMUX_METRICS_ADDR": str(taken.getsockname()[1]),
            "AWSMUX_METRICS_FILE": str(tmp_path / "absent" / "metrics.txt"),
        }
        warnings = stack.up(grants(1), env=env).warnings()

    assert [warnings.count(f"{name} is ignored") for name in env] == [1, 1, 1]
