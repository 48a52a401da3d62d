"""Stack exports as pulumi-aws would leave them, and the `migrate` command.

pulumi-aws's plugin is not run. Tokens and properties follow its Python SDKs 6.83 and 7.51. The
rest imitates the Terraform bridge: `__defaults` in inputs, zero values and `__meta` in outputs.
"""

import json
import subprocess
import uuid
from dataclasses import dataclass
from typing import Any

from .engine import Stack
from .engine.secrets import STACK_SETTINGS, encrypt
from .engine.state import SECRET, SIGNATURE, STACK_TYPE, name_of
from .paths import provider_binary

Document = dict[str, Any]

BUCKET = "history"


def sealed(value: object) -> Document:
    """A secret that the test bed's stacks can decrypt."""
    return {SIGNATURE: SECRET, "ciphertext": encrypt(json.dumps(value))}


def their_token(short: str) -> str:
    """`cfg:Recorder` is `aws:cfg/recorder:Recorder`."""
    module, name = short.split(":")
    return f"aws:{module}/{name[0].lower()}{name[1:]}:{name}"


def config_role(account: str) -> str:
    return f"arn:aws:iam::{account}:role/config"


def reference(provider: Document) -> str:
    return f"{provider['urn']}::{provider['id']}"


class Export:
    """Builds the export of the test bed's stack. Methods return entries, which may be edited."""

    def __init__(self, major: int = 7) -> None:
        self.major = major
        self.resources: list[Document] = []
        self.root = self.add(STACK_TYPE, "test-test")
        secrets = {
            "url": STACK_SETTINGS["secretsprovider"],
            "encryptedkey": "dmF1bHQ6djE6dGVzdGJlZA==",
        }
        self.deployment: Document = {
            "manifest": {"time": "2025-01-01T00:00:00Z", "magic": "", "version": ""},
            "secrets_providers": {"type": "cloud", "state": secrets},
            "resources": self.resources,
        }

    @property
    def text(self) -> str:
        return json.dumps(
            {"version": 3, "deployment": self.deployment}, indent=4, ensure_ascii=False
        )

    def add(self, token: str, name: str, parent: Document | None = None, **fields: Any) -> Document:
        above = parent["urn"].split("::")[2] + "$" if parent else ""
        entry = {"urn": f"urn:pulumi:test::test::{above}{token}::{name}", "type": token}
        if self.resources:
            entry["parent"] = (parent or self.root)["urn"]
        self.resources.append(entry | {"custom": "id" in fields} | fields)
        return self.resources[-1]

    def provider(
        self, name: str, role: str | None = None, parent: Document | None = None, **settings: Any
    ) -> Document:
        """`role` is an ARN to assume. Settings become JSON text, as the SDKs send them."""
        if role and self.major == 6:
            settings["assumeRole"] = {"roleArn": role}
        elif role:
            settings["assumeRoles"] = [{"roleArn": role}]
        settings |= {"skipRegionValidation": True, "version": f"{self.major}.51.1"}
        inputs = {
            key: value if isinstance(value, str) or SIGNATURE in str(value) else json.dumps(value)
            for key, value in settings.items()
        }
        fields = {"id": str(uuid.uuid4()), "inputs": inputs, "outputs": inputs}
        return self.add("pulumi:providers:aws", name, parent, **fields)

    def resource(
        self,
        short: str,
        name: str,
        provider: Document,
        id: str,
        written: Document,
        *,
        defaults: Document | None = None,
        outputs: Document | None = None,
        parent: Document | None = None,
        **options: Any,
    ) -> Document:
        """`written` is what the program gave, and `defaults` what pulumi-aws added to it."""
        given = written | (defaults or {})
        if self.major == 7 and not short.startswith(("iam:", "organizations:")):
            region = provider["inputs"].get("region")
            given = ({"region": region} if region else {}) | given
        return self.add(
            their_token(short),
            name,
            parent,
            id=id,
            provider=reference(provider),
            inputs=given | {"__defaults": sorted(defaults or {})},
            outputs=given | {"id": id, "__meta": '{"schema_version":"0"}'} | (outputs or {}),
            **options,
        )

    def recorder(self, name: str, provider: Document, account: str, **options: Any) -> Document:
        group = {
            "allSupported": True,
            "exclusionByResourceTypes": [{"resourceTypes": []}],
            "includeGlobalResourceTypes": False,
            "recordingStrategies": [{"useOnly": "ALL_SUPPORTED_RESOURCE_TYPES"}],
            "resourceTypes": [],
        }
        mode = {"recordingFrequency": "CONTINUOUS", "recordingModeOverride": None}
        written = {"name": "main", "roleArn": config_role(account)}
        outputs = {"recordingGroup": group, "recordingMode": mode}
        return self.resource(
            "cfg:Recorder", name, provider, "main", written, outputs=outputs, **options
        )

    def channel(self, name: str, provider: Document, **options: Any) -> Document:
        zeros = dict.fromkeys(["s3KeyPrefix", "s3KmsKeyArn", "snsTopicArn"], "")
        written = {"name": "main", "s3BucketName": BUCKET}
        outputs = zeros | {"snapshotDeliveryProperties": None}
        return self.resource(
            "cfg:DeliveryChannel", name, provider, "main", written, outputs=outputs, **options
        )

    def recording(self, name: str, provider: Document, account: str) -> None:
        """A recorder, its channel and its status: `name`, `name-channel` and `name-status`."""
        recorder = self.recorder(name, provider, account)["urn"]
        channel = self.channel(f"{name}-channel", provider, dependencies=[recorder])["urn"]
        self.resource(
            "cfg:RecorderStatus",
            f"{name}-status",
            provider,
            "main",
            {"name": "main", "isEnabled": True},
            dependencies=[recorder, channel],
            propertyDependencies={"name": [recorder], "isEnabled": []},
        )


@dataclass(frozen=True)
class Migrated:
    status: int
    text: str
    report: str

    @property
    def resources(self) -> list[Document]:
        resources: list[Document] = json.loads(self.text)["deployment"]["resources"]
        return resources

    @property
    def names(self) -> list[str]:
        return [name_of(entry["urn"]) for entry in self.resources]

    def __getitem__(self, name: str) -> Document:
        [entry] = [entry for entry in self.resources if name_of(entry["urn"]) == name]
        return entry

    def load_into(self, stack: Stack) -> None:
        """Runs `pulumi stack import`, which refuses a state whose graph is broken."""
        file = stack.directory / "migrated.json"
        file.write_text(self.text, encoding="utf-8")
        stack.cli("stack", "import", "--file", str(file))


def migrate(export: Export | bytes, *arguments: str, fail: bool = False) -> Migrated:
    """Runs the command with no environment, so with no way to reach AWS."""
    done = subprocess.run(
        [provider_binary(), "migrate", *arguments],
        input=export if isinstance(export, bytes) else export.text.encode(),
        env={},
        capture_output=True,
        timeout=60,
        check=False,
    )
    result = Migrated(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert result.status == int(fail), result.report
    assert not (fail and result.text)
    return result
