"""Validates the schema with every type, generates and compiles its SDKs, and prints the cost."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import IO

from testbed.paths import CACHE, ROOT, provider_binary

# Inside the clone, where TypeScript finds node_modules.
OUT = ROOT / "bin" / "full-sdks"
SCHEMA = OUT / "schema.json"
SDK_GEN = Path(os.environ.get("SDK_GEN") or CACHE / "bin" / "sdk-gen").absolute()
MIN_TYPES = 1800
NODE_HEAP_MIB = 8192
# These reach every resource as a program would. Resolving Python's annotations finds missing names.
IMPORT_PYTHON = """
import json, keyword, pulumi, pulumi_awsmux as aws
for token in json.load(open("schema.json"))["resources"]:
    if token.startswith("awsmux:cc/"):
        service, name = token.removeprefix("awsmux:cc/").split(":")
        resource = getattr(getattr(aws.cc, service + "_" * keyword.iskeyword(service)), name)
        assert issubclass(resource, pulumi.CustomResource), token
        pulumi._types.resource_types(resource)
"""
IMPORT_NODE = """
const { cc } = require("./nodejs/package/index.js");
for (const token of Object.keys(require("./schema.json").resources)) {
    const [, service, name] = /^awsmux:cc\\/(.*):(.*)/.exec(token) ?? [];
    if (service) require("assert").equal(cc[service][name].__pulumiType, token);
}
"""


def step(title: str, *command: str | Path, stdout: IO[str] | None = None) -> None:
    start = time.monotonic()
    env = os.environ | {"PYTHONPATH": str(OUT / "python-installed")}
    with subprocess.Popen(command, cwd=OUT, env=env, stdout=stdout) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {title}")
    cpu, wall = usage.ru_utime + usage.ru_stime, time.monotonic() - start
    peak_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"| {title} | {cpu:.0f} s | {wall:.0f} s | {peak_mib:,.0f} MiB |", flush=True)


def generate(name: str, language: str) -> None:
    step(f"generate {name}", SDK_GEN, "-schema", SCHEMA, "-out", OUT, language)


def python() -> None:
    generate("Python", "python")
    shutil.rmtree(OUT / "python-installed", ignore_errors=True)
    pip = ["pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile"]
    pip += ["--no-build-isolation", "--target", "python-installed", "./python"]
    step("install Python", sys.executable, "-m", *pip)
    step("compile Python", sys.executable, "-m", "compileall", "-q", "python-installed")
    step("import every Python resource", sys.executable, "-c", IMPORT_PYTHON)
    use = "import pulumi_awsmux as aws; aws.cc.sqs.Queue"
    step("import Python's `cc.sqs`", sys.executable, "-c", use)


def typescript() -> None:
    generate("TypeScript", "nodejs")
    tsc = ["node", f"--max-old-space-size={NODE_HEAP_MIB}", f"{ROOT}/node_modules/.bin/tsc"]
    tsc += ["--project", "nodejs", "--outDir", "nodejs/package"]
    step("compile TypeScript", *tsc, "--sourceMap", "false", "--declarationMap", "false")
    shutil.copy(OUT / "nodejs" / "package.json", OUT / "nodejs" / "package")
    step("import every TypeScript resource", "node", "-e", IMPORT_NODE)
    use = 'require("./nodejs/package/index.js").cc.sqs.Queue'
    step("import TypeScript's `cc.sqs`", "node", "-e", use)


def go() -> None:
    generate("Go", "go")
    # The programs' module, whose sums and versions are pinned, with this SDK in place of sdk/go.
    module = (ROOT / "go.mod").read_text().replace("=> ./sdk/go", "=> ./go")
    (OUT / "go.mod").write_text(module)
    shutil.copy(ROOT / "go.sum", OUT)
    # Optimising a hundred megabytes of accessors would take most of the time, and find nothing.
    step("compile Go", "go", "build", "-gcflags=awsmux/sdk/go/...=-N -l", "awsmux/sdk/go/...")


def main() -> None:
    languages = {"python": python, "typescript": typescript, "go": go}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=languages, action="append", help="a language")
    arguments = parser.parse_args()

    OUT.mkdir(parents=True, exist_ok=True)
    print("| Step | CPU | Wall | Largest process |\n|---|---|---|---|")
    with SCHEMA.open("w") as file:
        step("print the schema", provider_binary(), "schema", "--services", "all", stdout=file)
    step("validate it", SDK_GEN, "-schema", SCHEMA)
    for language in arguments.only or languages:
        languages[language]()

    # Last, because a child's peak memory starts at this process's.
    tokens = json.loads(SCHEMA.read_text())["resources"]
    types = sum(token.startswith("awsmux:cc/") for token in tokens)
    print(f"\n{types:,} Cloud Control types in {SCHEMA.stat().st_size / 2**20:.0f} MiB of schema.")
    if types < MIN_TYPES:
        sys.exit(f"expected at least {MIN_TYPES:,}")


if __name__ == "__main__":
    main()
