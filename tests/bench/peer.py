"""OpenTofu with the Terraform AWS provider, which pulumi-aws wraps, in its best form.

That is one provider for each account, and `region` on each resource.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from testbed.aws import FakeAws
from testbed.measure import Usage, watch
from testbed.paths import CACHE
from testbed.rollout import BUCKET, REGIONS

HOME = Path(os.environ.get("AWSMUX_BENCH_PEER") or CACHE / "peer")
DEFAULT_PARALLELISM = 10
_TOFU = HOME / "bin" / "tofu"
_PROVIDER = "terraform-provider-aws"
_COMMANDS = {
    "up": ["apply", "-auto-approve"],
    # It reads everything, and exits with 2 if there are changes.
    "refresh": ["plan", "-detailed-exitcode"],
    "destroy": ["destroy", "-auto-approve"],
}


def provider_binary() -> Path | None:
    return next((HOME / "plugins").rglob(f"{_PROVIDER}_v*"), None)


def is_installed() -> bool:
    return _TOFU.is_file() and provider_binary() is not None


def _configuration(accounts: list[str]) -> dict[str, Any]:
    providers: list[dict[str, Any]] = []
    recorders: dict[str, Any] = {}
    channels: dict[str, Any] = {}
    statuses: dict[str, Any] = {}
    for account in accounts:
        name = f"a{account}"
        providers.append({"alias": name, "region": "us-east-1", "skip_metadata_api_check": "true"})
        if account != accounts[0]:
            role = f"arn:aws:iam::{account}:role/OrganizationAccountAccessRole"
            providers[-1] |= {"assume_role": [{"role_arn": role}]}
        shared = {
            "provider": f"aws.{name}",
            "for_each": "${toset(local.regions)}",
            "region": "${each.key}",
        }
        recorders[name] = shared | {"role_arn": f"arn:aws:iam::{account}:role/config"}
        channels[name] = shared | {
            "s3_bucket_name": BUCKET,
            "depends_on": [f"aws_config_configuration_recorder.{name}"],
        }
        statuses[name] = shared | {
            "name": "default",
            "is_enabled": True,
            "depends_on": [f"aws_config_delivery_channel.{name}"],
        }
    source = {"aws": {"source": "registry.terraform.io/hashicorp/aws"}}
    return {
        "terraform": {"required_providers": source},
        "locals": {"regions": REGIONS},
        "provider": {"aws": providers},
        "resource": {
            "aws_config_configuration_recorder": recorders,
            "aws_config_delivery_channel": channels,
            "aws_config_configuration_recorder_status": statuses,
        },
    }


class Tofu:
    def __init__(self, aws: FakeAws, directory: Path, accounts: list[str], parallel: int) -> None:
        self._directory, self._parallel = directory, parallel
        (directory / "main.tf.json").write_text(json.dumps(_configuration(accounts)))
        # With no `direct` block, OpenTofu asks no registry.
        mirror = f"filesystem_mirror {{ path = {json.dumps(str(HOME / 'plugins'))} }}"
        (directory / "tofurc").write_text(f"provider_installation {{\n{mirror}\n}}\n")
        self._env = aws.env() | {
            "HOME": str(directory),
            "PATH": os.environ["PATH"],
            "CHECKPOINT_DISABLE": "1",
            "TF_CLI_CONFIG_FILE": str(directory / "tofurc"),
        }
        self._tofu("init")

    def run(self, step: str) -> Usage:
        return self._tofu(*_COMMANDS[step], f"-parallelism={self._parallel}")

    def _tofu(self, *arguments: str) -> Usage:
        log, command = self._directory / "log", [str(_TOFU), *arguments, "-input=false"]
        with (
            log.open("w") as output,
            subprocess.Popen(
                command, cwd=self._directory, env=self._env, stdout=output, stderr=output
            ) as process,
        ):
            usage = watch(process, lambda: _providers(process.pid))
        if process.returncode:
            sys.exit(f"tofu {arguments[0]} failed\n{log.read_text()[-4000:]}")
        return usage


def _providers(engine: int) -> Iterator[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        yield from psutil.Process(engine).children()
