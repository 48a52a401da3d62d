"""The manual's programs and settings run, on the generated Python SDK."""

import json
import re

import pytest
import yaml

from bench import chart
from testbed.aws import SharedFiles
from testbed.engine import Project, resource
from testbed.manual import snippets
from testbed.paths import ROOT

# What a snippet may use without declaring it. Only those that it mentions are made.
GIVEN = {
    "session": 'aws.Session("given", account_id="222222222222")',
    "prod": 'aws.Session("given-prod", account_id="222222222222")',
    "hub": 'aws.Session("given-hub", account_id="222222222222")',
    "spoke": 'aws.Session("given-spoke", account_id="333333333333")',
    "bucket": 'aws.s3.Bucket("given")',
    "subnet": 'aws.ec2.Subnet("given", session="222222222222", cidr_block="10.0.0.0/24", '
    'vpc_id=aws.ec2.Vpc("given", session="222222222222", cidr_block="10.0.0.0/16").id)',
    "hub_vpc": 'aws.ec2.Vpc("hub", session=hub, cidr_block="10.0.0.0/16")',
    "spoke_vpc": 'aws.ec2.Vpc("spoke", session=spoke, region="eu-west-1", cidr_block="10.1.0.0/16")',
    "ami": 'aws.ec2.get_ami(owners=["amazon"], most_recent=True).id',
    "password": 'pulumi.Output.secret("hush-hush")',
    "deploy_role": '"arn:aws:iam::222222222222:role/Deploy"',
    "config_role": '"arn:aws:iam::222222222222:role/config"',
}
PRELUDE = "from pathlib import Path\nimport pulumi, pulumi_awsmux\nimport pulumi_awsmux as aws\n"
TRUST = {
    "Version": "2012-10-17",
    "Statement": [{"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}],
}
# The fake AWS knows only the catalog's types.
PREVIEW_ONLY = {"cloud-control: Types newer than the catalog"}


def program_of(snippet):
    # The part before "# After" is for pulumi-aws.
    code = snippet.code.rpartition("# After\n")[2]
    used = [
        f"{name} = {value}\n"
        for name, value in GIVEN.items()
        if re.search(rf"=\s?{name}\b|: {name}\b|\[{name}\]", code)
        and not re.search(rf"^\s*{name} = ", code, re.MULTILINE)
    ]
    return PRELUDE + "".join(used) + code


@pytest.mark.parametrize("snippet", snippets("python"), ids=str)
def test_a_program_runs_and_then_shows_no_change(aws, stack, tmp_path, snippet):
    code = program_of(snippet)
    if "organizations.Organization(" not in code:
        management, second, third = aws.create_organization(3)
        code = code.replace("222222222222", second).replace("333333333333", third)
        aws.create_role(management, "Hub")
        aws.create_role(second, "Deploy")
    files = SharedFiles(stack.home)
    files.keys("sso-admin", aws.base_keys)
    stack.env |= files.env()
    (tmp_path / "Pulumi.yaml").write_text("name: test\nruntime: python\n")
    (tmp_path / "trust.json").write_text(json.dumps(TRUST))
    (tmp_path / "__main__.py").write_text(code)

    if str(snippet) in PREVIEW_ONLY:
        assert stack.preview(Project(tmp_path)).changes
    else:
        assert stack.up(Project(tmp_path)).changes
        assert stack.preview().changes == {}


@pytest.mark.parametrize(
    "snippet", [found for found in snippets("yaml") if found.code.startswith("config:")], ids=str
)
def test_settings_are_accepted(aws, stack, snippet):
    stack.config |= yaml.safe_load(snippet.code)["config"]

    stack.up(lambda: resource("cfg:RetentionConfiguration", "it", retentionPeriodInDays=90))

    assert aws.config().retention_days == 90


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(file):
        titles = re.findall(r"^#+ (.+)$", file.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_chart_shows_the_current_figures():
    rows = chart.rollouts(chart.PAGE.read_text())

    assert len(rows) == 4
    assert chart.CHART.read_text() == chart.draw(rows), "run: python -m bench.chart"
