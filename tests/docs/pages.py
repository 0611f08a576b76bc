"""The manual's Markdown, read as GitHub renders it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


class Block(NamedTuple):
    heading: str
    language: str
    text: str

    @property
    def commands(self) -> list[str]:
        """A shell block's lines, with continued ones joined."""
        return self.text.replace("\\\n", " ").splitlines() if self.language == "sh" else []

    @property
    def file(self) -> str | None:
        """The file that the reader is to write, which a first line like `# a/b.py` names."""
        named = re.match(r"# (\S+\.\w+)\n", self.text)
        return named[1] if named else None


class Page:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.blocks: list[Block] = []
        self.headings: list[str] = []
        self._spans = []
        tokens = MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))
        for before, token in zip([None, *tokens], tokens, strict=False):
            self._spans += token.children or []
            if token.type == "fence":
                self.blocks.append(Block(self.headings[-1], token.info, token.content))
            elif before and before.type == "heading_open":
                self.headings.append("".join(each.content for each in token.children))

    @property
    def anchors(self) -> set[str]:
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in self.headings}

    @property
    def code_spans(self) -> list[str]:
        return [each.content for each in self._spans if each.type == "code_inline"]

    def links(self) -> Iterator[str]:
        for each in self._spans:
            if target := each.attrs.get("href") or each.attrs.get("src"):
                yield target
