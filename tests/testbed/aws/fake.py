"""FakeAws: what tests see of the AWS side, and the path that each request takes."""

import json
import os
import random
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import botocore.session
from botocore.config import Config as ClientConfig

from . import emulator, tls, wire
from .accounts import INSPECTOR_PREFIX, Accounts, Keys
from .calls import Call, Calls, OneOf
from .config_view import ConfigView
from .faults import Fault, Injection, Proceed
from .server import Server
from .services import Services

_BASE_KEYS = Keys("111111111111", "AKIATESTBEDBASEKEY00", "test-bed-base-secret-key")
_CLIENT_CONFIG = ClientConfig(retries={"total_max_attempts": 1}, proxies={})


class FakeAws:
    """All of AWS on one loopback port. moto's state is global, so use one at a time."""

    management_account = _BASE_KEYS.account

    def __init__(self) -> None:
        self.calls = Calls()
        self._injections: list[Injection] = []
        self._clients: dict[tuple[str, str, str], Any] = {}
        self.reset()

    def __enter__(self) -> Self:
        self._server = Server(self._respond)
        self.url = self._server.url
        return self

    def __exit__(self, *_: object) -> None:
        self.reset()
        self._server.stop()

    def reset(self) -> None:
        """Forgets every account, key, object, call and fault, and releases hanging calls."""
        with emulator.LOCK:
            for injection in self._injections:
                injection.remove()
            self._injections.clear()
            self._clients.clear()
            self.calls.clear()
            emulator.reset()
            self.accounts = Accounts()
            self.base_keys = self.accounts.add(replace(_BASE_KEYS))
            self.services = Services(self.accounts)

    def env(self) -> dict[str, str]:
        """The variables that point a process here, as the management account."""
        return self.base_keys.env() | {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }

    def serve_tls(self, directory: Path) -> dict[str, Any]:
        """Returns provider settings that lead here over TLS, with a host for each region."""
        self._server.tls, authority = tls.server_context(directory)
        self.tunnels = self._server.tunnels = list[str]()
        services = ("config", "iam", "organizations", "sts")
        return {
            "httpsProxy": self.url,
            "customCaBundle": str(authority),
            "endpoints": [{name: f"https://{name}-{{region}}.{tls.DOMAIN}" for name in services}],
        }

    def new_keys(self, account: str | None = None) -> Keys:
        """Further long-lived keys. Give a run `keys.env()`; `keys.revoke()` ends them."""
        return self.accounts.add(Keys(account or self.management_account))

    def client(self, service: str, account: str | None = None, region: str = "us-east-1") -> Any:
        """A boto3 client that may do anything, and whose calls are neither recorded nor faulted."""
        account = account or self.management_account
        if (service, account, region) not in self._clients:
            keys = Keys(account, INSPECTOR_PREFIX + account)
            self._clients[service, account, region] = self.client_as(keys, service, region)
        return self._clients[service, account, region]

    def client_as(
        self, keys: Keys, service: str, region: str = "us-east-1", url: str | None = None
    ) -> Any:
        """A boto3 client that is treated like any other caller with these keys, here or at `url`."""
        return _botocore().create_client(
            service,
            region_name=region,
            endpoint_url=url or self.url,
            aws_access_key_id=keys.access_key,
            aws_secret_access_key=keys.secret_key,
            aws_session_token=keys.token,
            config=_CLIENT_CONFIG,
        )

    def config(self, account: str | None = None, region: str = "us-east-1") -> ConfigView:
        """Shorthand for the usual questions to `client("config", ...)`."""
        return ConfigView(self.client("config", account, region))

    def create_organization(self, n: int) -> list[str]:
        """Makes an organisation of `n` accounts and returns their ids, the management one first."""
        self.client("organizations").create_organization(FeatureSet="ALL")
        return [self.management_account, *(self.create_account(f"member-{i}") for i in range(1, n))]

    def create_account(self, name: str) -> str:
        """Adds a member, whose OrganizationAccountAccessRole trusts the management account."""
        reply = self.client("organizations").create_account(
            AccountName=name, Email=f"{name}@example.com"
        )
        return str(reply["CreateAccountStatus"]["AccountId"])

    def create_standalone_account(self) -> str:
        """Makes an account in no organisation that can be entered as a member can."""
        account = str(random.randrange(10**11, 10**12))
        self.create_role(account, "OrganizationAccountAccessRole")
        return account

    def create_role(
        self,
        account: str,
        name: str,
        *,
        trusts: str | None = None,
        external_id: str | None = None,
        path: str = "/",
        max_duration: int = 3600,
        read_only: bool = False,
    ) -> str:
        """Makes a role and returns its ARN.

        It trusts an account id, a role's ARN or an OIDC provider's ARN; by default the
        management account.
        """
        trusts = trusts or self.management_account
        federated = ":oidc-provider/" in trusts
        assume = "sts:AssumeRoleWithWebIdentity" if federated else "sts:AssumeRole"
        statement: wire.Document = {
            "Effect": "Allow",
            "Principal": {"Federated" if federated else "AWS": trusts},
            "Action": [assume, "sts:TagSession", "sts:SetSourceIdentity"],
        }
        if external_id:
            statement["Condition"] = {"StringEquals": {"sts:ExternalId": external_id}}
        if read_only:
            self.accounts[account].read_only_roles.add(name)
        reply = self.client("iam", account).create_role(
            RoleName=name,
            Path=path,
            MaxSessionDuration=max_duration,
            AssumeRolePolicyDocument=json.dumps(
                {"Version": "2012-10-17", "Statement": [statement]}
            ),
        )
        return str(reply["Role"]["Arn"])

    def close_account(self, account: str) -> None:
        """Closes a member: its roles cannot be assumed and its keys are denied."""
        self.client("organizations").close_account(AccountId=account)

    def deny_as_new(self, account: str, seconds: float, code: str = "AccessDenied") -> None:
        """Refuses the account for `seconds` from the first attempt to use it.

        AccessDenied also hits AssumeRole. The sign-up codes hit only the services inside.
        """
        state = self.accounts[account]
        state.new_for, state.new_until, state.new_code = seconds, None, code

    def opt_in(self, account: str, region: str) -> None:
        self.accounts[account].opted_in.add(region)

    def inject(
        self,
        fault: Fault,
        *,
        service: OneOf = None,
        action: OneOf = None,
        account: OneOf = None,
        region: OneOf = None,
        times: int | None = None,
        when: Callable[[Call], bool] | None = None,
    ) -> Injection:
        """Applies `fault` to the calls that match every filter, or to the first `times` of them."""

        def selects(call: Call) -> bool:
            matches = call.matches(service=service, action=action, account=account, region=region)
            return matches and (when is None or when(call))

        injection = Injection(fault, selects, times)
        with emulator.LOCK:
            self._injections.append(injection)
        return injection

    def _respond(self, request: wire.Request) -> wire.Reply:
        arrival = time.monotonic()
        keys = self.accounts.find(request.access_key)
        if request.service and not request.action:
            with emulator.LOCK:
                request.action = emulator.rest_action(request)
        call = Call(
            service=request.service,
            action=request.action,
            account=keys.account if keys else None,
            region=request.region,
            access_key=request.access_key,
            role=keys.role if keys else None,
            params=request.params,
            request_id=request.id,
            start=arrival,
        )
        try:
            reply = self._route(request, call, keys)()
        except wire.AwsError as error:
            reply = wire.failure(request, error)
        finally:
            call.end = time.monotonic()
        call.status, call.error = reply.status, reply.error_code
        if keys and keys.is_inspector:
            # Otherwise a client per account and region would hold a socket and a thread each.
            reply.headers["connection"] = "close"
        return reply

    def _route(self, request: wire.Request, call: Call, keys: Keys | None) -> Proceed:
        """Records the call, and returns its handler wrapped in the faults that apply."""
        services = self.services

        def handle() -> wire.Reply:
            with emulator.LOCK:
                if services is not self.services:
                    raise wire.Disconnect  # A delayed call must not reach the next test.
                try:
                    return services.handle(request, call, keys)
                except wire.AwsError:
                    raise
                except Exception as error:
                    # Not a 500, which clients would retry until the cause was buried.
                    traceback.print_exc()
                    raise wire.AwsError("TestBedFailure", repr(error)) from error

        proceed: Proceed = handle
        if not (keys and keys.is_inspector):
            with emulator.LOCK:
                self.calls.append(call)
                for injection in reversed(self._injections):
                    proceed = injection.wrap(request, call, proceed)
        return proceed


@cache
def _botocore() -> botocore.session.Session:
    """One session, so that service models load once. It ignores the user's AWS profile."""
    return botocore.session.Session(
        session_vars={
            "profile": (None, None, None, None),
            "config_file": (None, None, os.devnull, None),
            "credentials_file": (None, None, os.devnull, None),
        }
    )
