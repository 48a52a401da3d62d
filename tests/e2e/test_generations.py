"""Credentials and clients are replaced while old calls go on, and nothing waits for a drain."""

from testbed.aws import Latency
from testbed.load import PUT, authorization, beside_a_hanging_create


def test_a_thousand_operations_pass_a_hanging_create_across_generations(aws, stack):
    hung = beside_a_hanging_create(aws, stack, others=1000, deadline=90)

    result = hung.result
    done = [step.op for step in result.steps if not step.failed and ":cfg:" in step.type]
    assert [done.count(op) for op in ("create", "update", "read")] == [500, 250, 250]
    assert "timed out after 90s" in result.errors("hanging")
    assert hung.seconds >= 89
    # Each generation of the provider's own credentials begins by identifying them.
    assert len(aws.calls.where(action="GetCallerIdentity")) >= 3
    assert hung.during.generations - hung.before.generations >= 3
    assert (hung.during.live_generations, hung.after.live_generations) == (2, 1)


def test_max_age_moves_new_work_to_new_credentials(aws, stack):
    member = aws.create_organization(2)[1]
    stack.configure(clients={"maxAge": "1s"})
    aws.inject(Latency(0.5), action=PUT)

    stack.up(
        lambda: [authorization(f"it-{n}", n, session=member) for n in range(8)], "--parallel", "1"
    )

    assert len({call.access_key for call in aws.calls.where(action=PUT)}) >= 3
