"""Packs what a release ships: the plugin archive, or the wheel and the npm tarball.

It needs only Python, so that Windows can pack its plugin without make.
"""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LICENSE = ROOT / "LICENSE"
README = ROOT / "README.md"
PLUGIN = "pulumi-resource-awsmux"
# The SDKs ask Pulumi for the schema's version of the plugin.
VERSION: str = json.loads((ROOT / "schema" / "schema.json").read_bytes())["version"]
# Pulumi names platforms as Go does.
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
PLATFORMS = [f"{os}-{arch}" for os in ("linux", "darwin", "windows") for arch in ("amd64", "arm64")]


def host_platform() -> str:
    machine = platform.machine().lower()
    return f"{platform.system().lower()}-{ARCHITECTURES.get(machine, machine)}"


def check_version(binary: Path) -> None:
    try:
        done = subprocess.run([binary, "--version"], capture_output=True, check=False)
    except OSError as error:
        sys.exit(f"Cannot run {binary}: {error.strerror}.")
    found = done.stdout.decode(errors="replace").strip()
    if found != VERSION:
        sys.exit(
            f"{binary} gives its version as {found[:40]!r}, but the schema and SDKs are {VERSION}. "
            "Build it again, and run `make schema` if the version has changed."
        )


def write_archive(archive: Path, files: Mapping[str, Path], executable: str = "") -> Path:
    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        entry.mode = 0o755 if entry.name == executable else 0o644
        return entry

    with tarfile.open(archive, "w:gz", compresslevel=6, dereference=True) as tar:
        for name, file in sorted(files.items()):
            tar.add(file, name, filter=anonymous)
    return archive


def pack_plugin(binary: Path, target: str, work: Path) -> Path:
    if target not in PLATFORMS:
        sys.exit(f"Pulumi has no platform {target}. It has {', '.join(PLATFORMS)}.")
    check_version(binary)
    name = f"{PLUGIN}.exe" if target.startswith("windows") else PLUGIN
    archive = work / f"{PLUGIN}-v{VERSION}-{target}.tar.gz"
    return write_archive(archive, {name: binary, "LICENSE": LICENSE}, executable=name)


def pack_wheel(sdk: Path, work: Path) -> Path:
    # A copy, because setuptools builds in the source folder and packs what an earlier build left.
    source = shutil.copytree(sdk, work / "python", ignore=shutil.ignore_patterns("build"))
    for file in (LICENSE, README):
        shutil.copy(file, source)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--wheel-dir", str(work)]
    subprocess.run([*pip, "wheel", *options, str(source)], check=True)
    [wheel] = work.glob("*.whl")
    return wheel


def pack_npm(compiled: Path, work: Path) -> Path:
    found = [file for file in compiled.rglob("*") if file.is_file()]
    files = {f"package/{file.relative_to(compiled).as_posix()}": file for file in found}
    if "package/index.js" not in files:
        sys.exit(f"{compiled} holds no compiled SDK: run `make sdks`.")
    files |= {"package/LICENSE": LICENSE, "package/README.md": README}
    return write_archive(work / f"pulumi-awsmux-{VERSION}.tgz", files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="where the packages go")
    commands = parser.add_subparsers(dest="command", required=True)
    plugin = commands.add_parser("plugin", help="the plugin archive")
    plugin.add_argument("binary", type=Path, help="a provider that runs on this machine")
    plugin.add_argument("--platform", default=host_platform(), help="such as linux-amd64")
    commands.add_parser("sdks", help="the wheel and the npm tarball, from sdk/")
    options = parser.parse_args()

    # Packages are moved into place when whole, so that a failure leaves none that is cut short.
    with tempfile.TemporaryDirectory() as folder:
        work, sdk = Path(folder), ROOT / "sdk"
        if options.command == "plugin":
            packages = [pack_plugin(options.binary.absolute(), options.platform, work)]
        else:
            packages = [pack_wheel(sdk / "python", work), pack_npm(sdk / "nodejs/package", work)]
        options.out.mkdir(parents=True, exist_ok=True)
        for package in packages:
            print(shutil.move(package, options.out / package.name))


if __name__ == "__main__":
    main()
