"""What each release promised: its public surface, and stacks that it stored."""

from pathlib import Path

RELEASES = Path(__file__).with_name("releases")
