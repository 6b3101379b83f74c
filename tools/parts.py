"""The generated parts of pages: between `<!-- generated: NAME -->` and `<!-- end -->`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from memenvs.baselines.report.markup import ABSENT, Table, markdown_table
from memenvs.support.files import write_atomically

ROOT = Path(__file__).parents[1]
_PART = re.compile(r"(?<=<!-- generated: )([\w-]+) -->\n.*?(?=<!-- end -->)", re.DOTALL)


def filled(parts: Mapping[str, str | Table]) -> dict[Path, str]:
    """What each page that has one of these parts should hold. Its other parts stay as they are."""
    texts = {name: p if isinstance(p, str) else markdown_table(p) for name, p in parts.items()}
    pages, unplaced = {}, {*parts}
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))):
        if own := parts.keys() & _PART.findall(text := page.read_text("utf-8")):
            unplaced -= own
            pages[page] = _PART.sub(
                lambda old: f"{old[1]} -->\n{texts[old[1]]}\n" if old[1] in texts else old[0], text
            )
    if unplaced:
        raise ValueError(f"no page has <!-- generated: {min(unplaced)} -->, and then <!-- end -->")
    return pages


def write(pages: Mapping[Path, str]) -> None:
    for page, text in pages.items():
        if not page.exists() or page.read_text("utf-8") != text:
            write_atomically(page, text)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], caption: str = "") -> str:
    """Of cells that are Markdown, numbers or None. A float gets two decimals."""

    def cell(value: Any) -> str:
        return ABSENT if value is None else format(value, ".2f" * isinstance(value, float))

    cells = [[*map(cell, row)] for row in rows]
    return markdown_table(Table("", "", caption, [*header], cells), verbatim=True)
