"""Where the repository, the provider and the tools are."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = ROOT / "schema" / "schema.json"
CATALOG = ROOT / "provider" / "cloudcontrol" / "catalog"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "awsmux"
PLUGIN = "pulumi-resource-awsmux"


def provider_binary() -> Path:
    """The provider under test: `AWSMUX_TEST_BINARY`, else what `make build` left."""
    binary = Path(os.environ.get("AWSMUX_TEST_BINARY") or ROOT / "bin" / PLUGIN)
    if not binary.is_file():
        raise FileNotFoundError(f"no provider at {binary}: run `make build`")
    return binary.absolute()


def pulumi_cli() -> Path:
    """The engine under test: `AWSMUX_TEST_PULUMI`, else `pulumi` on PATH, else the cached build."""
    cli = Path(
        os.environ.get("AWSMUX_TEST_PULUMI") or shutil.which("pulumi") or CACHE / "bin" / "pulumi"
    )
    if not cli.is_file():
        raise FileNotFoundError(f"no Pulumi CLI at {cli}: run `make tools`")
    return cli.absolute()
