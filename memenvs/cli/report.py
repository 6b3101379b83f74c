"""memenvs report"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro

from memenvs.cli.common import print_wide_table
from memenvs.support.checks import require

if TYPE_CHECKING:
    from memenvs.baselines.report.markup import Table

Folders = Annotated[tyro.conf.Positional[tuple[Path, ...]], tyro.conf.arg(metavar="DIR ...")]
Names = Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="NAME")]


def main(
    folders: Folders = (),
    out: Path = Path("report"),
    stored: Names = (),
    scores_version: Annotated[int | None, tyro.conf.arg(metavar="N")] = None,
) -> None:
    """Write Markdown, CSV, LaTeX and one HTML page from runs.

    Args:
        folders: Folders with exams, benchmarks, training runs, lifelong runs or results of
            memenvs.evaluate, at any depth.
        out: The folder to write into.
        stored: Add the results that ship under this name, such as quick, or a lifelong suite's.
            May be repeated.
        scores_version: Scale by this version of the reference scores, to remake an older report.
    """
    require("baselines", "matplotlib")
    from memenvs.baselines.report.writing import compared, write_report
    from memenvs.baselines.results.published import stored_names

    if not folders and not stored:
        names = ", ".join(stored_names()) or "none"
        raise ValueError(f"name folders that hold runs, or --stored NAME (this release: {names})")
    summary = write_report(compared(folders, stored, scores_version), out)
    print_tables(summary.tables)
    for note in summary.notes:
        print(note)
    print(f"Report: {summary.pages[0]}, with Markdown, CSV and LaTeX beside it.")
    for page in summary.pages[1:]:
        print(f"Language agents, with score against tokens: {page}")


def print_tables(tables: Iterable[Table]) -> None:
    """Each with its caption. A star stands for bold type, which a pipe or a log would lose."""
    from memenvs.baselines.report.markup import Best

    for table in tables:
        rows = [[cell + " *" * isinstance(cell, Best) for cell in row] for row in table.rows]
        print_wide_table(table.header, rows, table.title)
        print(table.caption.replace(" Bold: the", " * The"), end="\n\n")
