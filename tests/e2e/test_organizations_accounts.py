"""An account is created exactly once, never replaced, and closed only when asked."""

import pytest
from pulumi import CustomTimeouts, ResourceOptions

from testbed.aws import DropReply, Error, ResetConnection
from testbed.engine import resource, session

EMAIL = "prod@example.com"
LEAVING = ["CloseAccount", "RemoveAccountFromOrganization"]


@pytest.fixture
def client(aws):
    aws.create_organization(1)
    return aws.client("organizations")


def account(label="prod", /, opts=None, **inputs):
    inputs = {"email": f"{label}@example.com", **inputs}
    return resource("organizations:Account", label, opts, **inputs)


def members(client):
    """Those beside the management account, by address."""
    return {found["Email"]: found for found in client.list_accounts()["Accounts"][1:]}


def root_of(client):
    return client.list_roots()["Roots"][0]["Id"]


def test_a_new_account_is_placed_and_entered_at_once_and_closed_with_its_unit(aws, client, stack):
    aws.services.organizations_accounts.deny_new_for = 1
    root = root_of(client)

    def program():
        unit = resource("organizations:OrganizationalUnit", "unit", parentId=root)
        inputs = {"roleName": "Admin", "iamUserAccessToBilling": "DENY", "closeOnDeletion": True}
        made = account(parentId=unit.id, **inputs)
        session("inside", accountId=made.id, roleName=made.roleName)

    stack.preview(program)
    state = stack.up().state

    made = state["prod"].id
    [request] = aws.calls.where(action="CreateAccount")
    assert request.params["IamUserAccessToBilling"] == "DENY"
    assert members(client)[EMAIL]["Name"] == state["prod"].outputs["name"] == "prod"
    assert client.list_parents(ChildId=made)["Parents"][0]["Id"] == state["unit"].id
    assert client.list_tags_for_resource(ResourceId=made)["Tags"] == []
    assert aws.calls.where(action="AssumeRole", ok=False)
    entered = aws.calls.where(action="AssumeRole", ok=True).assumed_roles
    assert entered == [f"arn:aws:iam::{made}:role/Admin"]

    result = stack.destroy()

    assert aws.calls.where(action=LEAVING).actions == ["CloseAccount"]
    assert members(client)[EMAIL]["State"] == "CLOSED"
    assert client.list_organizational_units_for_parent(ParentId=root)["OrganizationalUnits"] == []
    assert made in result.warnings("unit")


def test_no_change_of_inputs_or_options_replaces_an_account(aws, client, stack):
    def prod(opts=None, **inputs):
        return lambda: account(opts=opts, **{"closeOnDeletion": True, **inputs})

    made = stack.up(prod()).state["prod"].id
    aws.calls.clear()

    forced = ["--replace", stack.urn("organizations:Account", "prod")]
    text = stack.up(prod(), *forced, fail=True).errors()
    assert "already exists" in text and "deleteBeforeReplace" not in text
    delete_first = prod(ResourceOptions(delete_before_replace=True))
    assert "could not be made again" in stack.up(delete_first, *forced, fail=True).errors()

    def renamed():
        account("renamed", email=EMAIL.upper())

    assert "aliases" in stack.up(renamed, "--continue-on-error", fail=True).errors("renamed")

    for name, value in [("email", "other@example.com"), ("name", "Other")]:
        result = stack.up(prod(**{name: value}), fail=True)
        assert result.changes == {"prod": "update"}
        assert f"`{name}` of {made}" in result.errors("prod")

    assert stack.up(prod()).state["prod"].id == made
    assert aws.calls.where(service="organizations", writes=True) == []


def test_an_imported_account_takes_creation_settings_without_a_write(aws, client, stack):
    member = aws.create_account("prod")
    refused = stack.import_("organizations:Account", "prod", f"{member}_ALLOW", fail=True)
    assert "12 digits alone" in refused.text
    stack.import_("organizations:Account", "prod", member)

    result = stack.up(lambda: account(roleName="Admin", iamUserAccessToBilling="DENY"))

    assert result.changes == {"prod": "update"}
    assert "`roleName` is used only when an account is created" in result.warnings("prod")
    assert aws.calls.where(writes=True) == []


def test_without_close_on_deletion_nothing_is_closed_whatever_state_it_is_in(aws, client, stack):
    ids = {name: aws.create_account(name) for name in ["open", "closed", "left"]}
    ids["management"] = aws.management_account
    stack.import_all({name: ("organizations:Account", id) for name, id in ids.items()})
    aws.close_account(ids["closed"])
    client.remove_account_from_organization(AccountId=ids["left"])

    state = stack.refresh().state
    assert "left" not in state and state["closed"].outputs["state"] == "CLOSED"

    with aws.inject(Error("ConstraintViolationException"), action=LEAVING):
        result = stack.destroy("--continue-on-error", fail=True)
    assert "closeOnDeletion" in result.errors("open")
    assert "retainOnDelete" in result.errors("management")
    assert "closed" not in result.state

    stack.destroy("--target", stack.urn("organizations:Account", "open"))
    assert list(members(client)) == ["closed@example.com"]
    asked = {(call.action, call.params["AccountId"]) for call in aws.calls.where(action=LEAVING)}
    assert asked == {("RemoveAccountFromOrganization", ids["open"])}


@pytest.mark.parametrize(("fault", "requests"), [(DropReply(), 1), (ResetConnection(), 2)])
def test_an_unanswered_request_makes_one_account(aws, client, stack, fault, requests):
    aws.inject(fault, action="CreateAccount", times=1)

    made = stack.up(account).state["prod"].id

    assert [found["Id"] for found in members(client).values()] == [made]
    assert len(aws.calls.where(action="CreateAccount")) == requests


def test_an_account_that_outlasts_its_run_is_taken_over_by_that_resource_alone(
    aws, client, stack, new_stack
):
    creation = aws.services.organizations_accounts
    creation.hold = True
    hasty = ResourceOptions(custom_timeouts=CustomTimeouts(create="3s"))
    result = stack.up(lambda: account(opts=hasty, tags={"old": "1"}), fail=True)
    assert "may still create the account" in result.errors("prod")

    aws.calls.clear()
    stranger = new_stack(name="other").start("up", account)
    stranger.wait_until(lambda: len(aws.calls.where(action="ListCreateAccountStatus")) > 2)
    creation.hold = False
    assert "already exists" in stranger.wait(fail=True).errors("prod")

    made = stack.up(lambda: account(tags={"new": "2"})).state["prod"].id

    assert made == members(client)[EMAIL]["Id"]
    assert client.list_tags_for_resource(ResourceId=made)["Tags"] == [{"Key": "new", "Value": "2"}]
    assert aws.calls.where(action="CreateAccount") == []


def test_each_failure_is_named_and_keeps_what_exists(aws, client, stack):
    aws.services.organizations_accounts.taken_emails.add("taken@example.com")
    unit = client.create_organizational_unit(ParentId=root_of(client), Name="unit")
    unit = unit["OrganizationalUnit"]["Id"]

    def program():
        account("taken")
        account("lost", parentId="ou-abcd-12345678")
        account(parentId=unit)

    with aws.inject(Error("InvalidInputException"), action="MoveAccount"):
        result = stack.up(program, "--continue-on-error", fail=True)

    assert "EMAIL_ALREADY_EXISTS" in result.errors("taken") and "taken" not in result.state
    assert "ou-abcd-12345678" in result.errors("lost")
    assert list(members(client)) == [EMAIL]

    aws.inject(DropReply(), action="MoveAccount", times=1)
    made = stack.up(lambda: account(parentId=unit)).state["prod"].id

    assert made == result.state["prod"].id
    assert client.list_parents(ChildId=made)["Parents"][0]["Id"] == unit


def test_a_sixth_account_waits_for_one_of_five_in_progress(aws, client, stack):
    creation = aws.services.organizations_accounts
    creation.hold = True
    someone = aws.client_as(aws.base_keys, "organizations")
    for number in range(5):
        someone.create_account(AccountName=f"busy-{number}", Email=f"{number}@example.com")
    aws.calls.clear()

    run = stack.start("up", account)
    run.wait_until(lambda: len(aws.calls.where(action="ListCreateAccountStatus")) > 6)
    assert aws.calls.where(action="CreateAccount") == []
    creation.finish("busy-0")
    run.wait_until(lambda: aws.calls.where(action="CreateAccount", ok=True))
    creation.hold = False

    assert run.wait().state["prod"].id == members(client)[EMAIL]["Id"]


def test_the_govcloud_id_outlives_the_record_of_the_request(aws, client, stack):
    paired = stack.up(lambda: account(createGovcloud=True)).state["prod"].outputs["govcloudId"]
    [request] = client.list_create_account_status()["CreateAccountStatuses"]
    assert paired == request["GovCloudAccountId"]
    aws.services.organizations_accounts.forget_requests()

    result = stack.up(lambda: account(createGovcloud=True, tags={"a": "b"}), "--refresh")

    assert result.state["prod"].outputs["govcloudId"] == paired
