"""The code blocks of the README and the manual."""

import re
from dataclasses import dataclass

from .paths import ROOT

_HEADING_OR_BLOCK = re.compile(r"^#+ ([^\n]+)$|^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Snippet:
    page: str
    heading: str
    code: str

    def __str__(self) -> str:
        return f"{self.page}: {self.heading}"


def snippets(language: str, page: str = "*") -> list[Snippet]:
    found = []
    for file in sorted([*ROOT.glob(f"{page}.md"), *ROOT.glob(f"docs/{page}.md")]):
        heading = ""
        for title, kind, code in _HEADING_OR_BLOCK.findall(file.read_text()):
            heading = title or heading
            if kind == language:
                found.append(Snippet(file.stem, heading, code))
    assert found, f"no {language} in {page}.md"
    return found
