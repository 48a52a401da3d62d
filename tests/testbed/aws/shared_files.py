"""A user's ~/.aws folder: profiles, keys and SSO logins."""

import hashlib
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .accounts import Keys


class SharedFiles:
    """Writes into `home`. A run finds the files with `env()`."""

    def __init__(self, home: Path) -> None:
        self._folder = home / ".aws"
        self._folder.mkdir(parents=True, exist_ok=True)
        self.config_file = self._folder / "config"
        self.credentials_file = self._folder / "credentials"
        self._sections: dict[Path, dict[str, dict[str, str]]] = {}

    def env(self) -> dict[str, str]:
        return {
            "AWS_CONFIG_FILE": str(self.config_file),
            "AWS_SHARED_CREDENTIALS_FILE": str(self.credentials_file),
        }

    def profile(self, name: str, **settings: str) -> None:
        self._write(self.config_file, f"profile {name}", settings)

    def keys(self, profile: str, keys: Keys) -> None:
        settings = {name.lower(): value for name, value in keys.env().items()}
        self._write(self.credentials_file, profile, settings)

    def sso_login(self, session: str, token: str, *, valid_for: timedelta) -> None:
        """Leaves what `aws sso login` does. Profiles name it with `sso_session`."""
        start_url = "https://sso.invalid/start"
        settings = {"sso_start_url": start_url, "sso_region": "us-east-1"}
        self._write(self.config_file, f"sso-session {session}", settings)
        cached = {
            "accessToken": token,
            "expiresAt": (datetime.now(UTC) + valid_for).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "region": "us-east-1",
            "startUrl": start_url,
        }
        cache = self._folder / "sso" / "cache"
        cache.mkdir(parents=True, exist_ok=True)
        (cache / f"{hashlib.sha1(session.encode()).hexdigest()}.json").write_text(
            json.dumps(cached)
        )

    def _write(self, file: Path, section: str, settings: dict[str, str]) -> None:
        sections = self._sections.setdefault(file, {})
        sections[section] = settings
        lines = []
        for name, entries in sections.items():
            lines += [f"[{name}]", *(f"{key} = {value}" for key, value in entries.items()), ""]
        file.write_text("\n".join(lines))
