"""The rollout on Pulumi's own Python host, which the other tests replace with the test bed's."""

import shutil

import pytest
import yaml

from testbed.engine import example
from testbed.outside import make_venv
from testbed.paths import ROOT, pulumi_cli
from testbed.rollout import REGIONS, recorders, rollout_stack


def test_the_rollout_runs_as_a_user_starts_it(aws, tmp_path):
    if not pulumi_cli().with_name("pulumi-language-python").exists():
        pytest.skip("this Pulumi has no language hosts; that of `make test-oldest` has")
    project, accounts = example("config-rollout", "python"), aws.create_organization(2)
    with rollout_stack(aws, tmp_path, project) as stack:
        shutil.copy(project.directory / "__main__.py", tmp_path)
        (tmp_path / "Pulumi.yaml").write_text(yaml.dump(project.settings | {"runtime": "python"}))
        stack.env["PULUMI_PYTHON_CMD"] = str(make_venv(tmp_path / "venv"))
        stack.env["PYTHONPATH"] = str(ROOT / "sdk" / "python-installed")

        stack.cli("up", "--yes")
        assert recorders(aws, accounts) == [True] * 2 * len(REGIONS)
        stack.cli("preview", "--refresh", "--expect-no-changes")
        stack.cli("destroy", "--yes")
        assert recorders(aws, accounts) == []
