"""`make dist` and `make install`, used from a project outside the checkout."""

import filecmp
import re
import sys
import tarfile
import zipfile

import pytest

from testbed.engine.program import schema
from testbed.outside import OutsideProject, attempt, remove_plugin, run
from testbed.paths import PLUGIN, ROOT, provider_binary
from testbed.rollout import REGIONS, recorders, rollout_stack

# One worker, so that the packages are made once.
pytestmark = pytest.mark.xdist_group("packages")

VERSION = schema()["version"]
WHEEL = f"pulumi_awsmux-{VERSION}-py3-none-any.whl"
TARBALL = f"pulumi-awsmux-{VERSION}.tgz"
PACK = (sys.executable, ROOT / "scripts" / "dist.py")


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist") / "with space"
    run("make", "dist", f"BINARY={provider_binary()}", f"DIST={folder}")
    return folder


def plugin_archive(dist):
    [archive] = dist.glob("*.tar.gz")
    return archive


def stand_in(folder, version):
    binary = folder / "provider"
    binary.write_text(f"#!/bin/sh\necho {version}\n")
    binary.chmod(0o755)
    return binary


def assert_rolls_out(aws, stack, project):
    accounts = aws.create_organization(2)
    assert stack.up(project).outputs["accounts"] == sorted(accounts)
    assert recorders(aws, accounts) == [True] * 2 * len(REGIONS)
    stack.destroy()
    assert recorders(aws, accounts) == []


def test_the_packages_have_their_tools_names_and_carry_the_licence(dist):
    archive = plugin_archive(dist)
    name = rf"{PLUGIN}-v{re.escape(VERSION)}-(linux|darwin)-(amd64|arm64)\.tar\.gz"
    assert re.fullmatch(name, archive.name)
    assert {file.name for file in dist.iterdir()} == {archive.name, WHEEL, TARBALL}
    with tarfile.open(archive) as tar:
        assert {entry.name: entry.mode for entry in tar} == {"LICENSE": 0o644, PLUGIN: 0o755}
    with tarfile.open(dist / TARBALL) as tar:
        assert {"package/LICENSE", "package/index.d.ts"} <= set(tar.getnames())
    with zipfile.ZipFile(dist / WHEEL) as wheel:
        licence = f"pulumi_awsmux-{VERSION}.dist-info/licenses/LICENSE"
        assert {licence, "pulumi_awsmux/py.typed"} <= set(wheel.namelist())


@pytest.mark.parametrize("language", ["python", "typescript"])
def test_the_rollout_runs_from_the_packages(aws, dist, tmp_path, language):
    project = OutsideProject.copy_of("config-rollout", language, tmp_path / "project")
    if language == "python":
        project.pip_install(dist / WHEEL)
    else:
        project.npm_install(dist / TARBALL)
    with rollout_stack(aws, tmp_path / "stack", project) as stack:
        remove_plugin(stack)
        archive = str(plugin_archive(dist))
        done = stack.command("plugin", "install", "resource", "awsmux", VERSION, "--file", archive)
        assert done.returncode == 0, done.stderr
        assert_rolls_out(aws, stack, project)


def test_the_rollout_runs_after_make_install_and_not_before(aws, tmp_path):
    project = OutsideProject.copy_of("config-rollout", "python", tmp_path / "project")
    project.pip_install(ROOT / "sdk" / "python")
    with rollout_stack(aws, tmp_path / "with space", project) as stack:
        home = remove_plugin(stack)
        assert PLUGIN in stack.preview(project, fail=True).console

        # What a failed download leaves behind.
        (home / "plugins").mkdir(exist_ok=True)
        (home / "plugins" / f"resource-awsmux-v{VERSION}.partial").touch()
        said = run("make", "install", f"BINARY={provider_binary()}", f"PULUMI_HOME={home}")
        installed = home / "plugins" / f"resource-awsmux-v{VERSION}" / PLUGIN
        assert filecmp.cmp(installed, provider_binary())
        assert f"{installed} doctor" in said
        assert_rolls_out(aws, stack, project)


def test_the_windows_archive_holds_an_exe(tmp_path):
    binary = stand_in(tmp_path, VERSION)
    run(*PACK, "--out", tmp_path, "plugin", binary, "--platform", "windows-amd64")
    with tarfile.open(tmp_path / f"{PLUGIN}-v{VERSION}-windows-amd64.tar.gz") as tar:
        assert tar.getnames() == ["LICENSE", f"{PLUGIN}.exe"]


def test_a_binary_of_another_version_is_neither_packed_nor_installed(tmp_path):
    binary, out = stand_in(tmp_path, "0.0.1"), tmp_path / "out"
    packed = attempt(*PACK, "--out", out, "plugin", binary)
    assert packed.returncode == 1 and "'0.0.1'" in packed.stderr and VERSION in packed.stderr
    installed = attempt("make", "install", f"BINARY={binary}", f"PULUMI_HOME={out}")
    assert installed.returncode != 0 and f"is not awsmux {VERSION}" in installed.stderr
    assert not out.exists()
