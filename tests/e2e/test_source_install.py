"""`cargo install --git` and `pulumi package add`, on Pulumi's own Python host.

`make test-source-install` runs this. Like a user, it has pip fetch the SDK's dependencies.
"""

import os
import shutil
from pathlib import Path

import pytest
import yaml

from testbed.engine import example
from testbed.outside import make_venv, remove_plugin, run
from testbed.paths import PLUGIN
from testbed.rollout import REGIONS, recorders, rollout_stack

CARGO_ROOT = os.environ.get("AWSMUX_TEST_CARGO_ROOT")
# How a host that is older than `package add` fails, once it has generated the SDK.
CANNOT_LINK = "unknown method Link"


@pytest.mark.skipif(not CARGO_ROOT, reason="run `make test-source-install`")
def test_the_rollout_runs_from_cargo_install_and_package_add(aws, tmp_path):
    binaries = Path(CARGO_ROOT).absolute() / "bin"
    project = example("config-rollout", "python")
    accounts = aws.create_organization(2)
    with rollout_stack(aws, tmp_path, project) as stack:
        remove_plugin(stack)
        stack.env["PATH"] = os.pathsep.join([str(binaries), os.environ["PATH"]])
        stack.env["PULUMI_IGNORE_AMBIENT_PLUGINS"] = None
        shutil.copy(project.directory / "__main__.py", tmp_path)
        runtime = {"name": "python", "options": {"virtualenv": "venv"}}
        (tmp_path / "Pulumi.yaml").write_text(yaml.dump(project.settings | {"runtime": runtime}))
        (tmp_path / "requirements.txt").touch()
        python = make_venv(tmp_path / "venv")

        added = stack.command("package", "add", str(binaries / PLUGIN))
        assert added.returncode == 0 or CANNOT_LINK in added.stderr, added.stderr
        if added.returncode != 0:
            run(python, "-m", "pip", "install", tmp_path / "sdks" / "awsmux")

        stack.cli("up", "--yes")
        assert recorders(aws, accounts) == [True] * 2 * len(REGIONS)
        stack.cli("preview", "--expect-no-changes")
        stack.cli("destroy", "--yes")
        assert recorders(aws, accounts) == []
