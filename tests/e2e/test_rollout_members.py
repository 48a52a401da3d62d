"""cfg.OrganizationRollout follows the organisation."""

from testbed.aws import Error
from testbed.organization_rollout import baseline_steps, recording, rollout


def unit(aws, name, parent, *accounts):
    organizations = aws.client("organizations")
    root = organizations.list_roots()["Roots"][0]["Id"]
    made = organizations.create_organizational_unit(ParentId=parent or root, Name=name)
    id = made["OrganizationalUnit"]["Id"]
    for account in accounts:
        organizations.move_account(AccountId=account, SourceParentId=root, DestinationParentId=id)
    return id


def test_units_select_at_any_depth_and_exclusions_win(aws, stack):
    _, direct, nested, sandboxed, excluded = aws.create_organization(5)
    workloads = unit(aws, "workloads", None, direct, excluded)
    unit(aws, "prod", workloads, nested)
    sandbox = unit(aws, "sandbox", workloads, sandboxed)

    result = stack.preview(
        rollout(
            organizationalUnitIds=[workloads],
            excludedOrganizationalUnitIds=[sandbox],
            excludedAccountIds=[excluded],
        )
    )

    assert set(baseline_steps(result)) == {direct, nested}


def test_accounts_that_join_leave_or_close_show_in_the_next_preview(aws, stack):
    management, leaving, closing = aws.create_organization(3)
    stack.up(rollout(waves=[[closing], [leaving]]))
    joining = aws.create_account("joining")
    aws.client("organizations").remove_account_from_organization(AccountId=leaving)
    aws.close_account(closing)
    aws.calls.clear()
    program = rollout(waves=[[closing]])
    steps = {joining: "create", leaving: "delete", closing: "delete", management: "update"}

    assert baseline_steps(stack.preview(program)) == steps
    result = stack.up(program)

    assert recording(aws, [management, joining, leaving]) == [management, joining]
    assert "is closed" in result.warnings() and closing not in str(aws.calls.assumed_roles)
    assert set(result.outputs["accounts"]) == {management, joining}


def test_a_failure_to_list_the_accounts_deletes_nothing(aws, stack):
    aws.create_organization(2)
    stack.up(rollout())
    aws.calls.clear()
    aws.inject(Error("AccessDeniedException"), action="ListAccounts")

    result = stack.up(None, "--continue-on-error", fail=True)

    assert "AccessDeniedException" in result.text
    assert not result.changes and not aws.calls.where(writes=True)


def test_naming_an_account_differently_never_stops_its_recorder(aws, stack):
    _, member = aws.create_organization(2)
    stack.up(rollout(accounts={"old": member}))

    stack.up(rollout(accounts={"new": member}), "--continue-on-error", fail=True)
    stack.up(rollout(accounts={"new": member}, baseline={"existing": "adopt"}))

    assert recording(aws, [member]) == [member]
    assert not aws.calls.where(action="StopConfigurationRecorder")
