"""From folders of runs to a report's files. Every command that reports comes here."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from memenvs.baselines.report import markup, tables
from memenvs.baselines.report.chats import chat_document
from memenvs.baselines.report.comparison import Comparison, compare
from memenvs.baselines.report.figures import all_figures
from memenvs.baselines.report.markup import PAGE, Document, Table
from memenvs.baselines.report.sheets import all_sheets
from memenvs.baselines.results.folders import read_folders
from memenvs.baselines.results.published import with_rivals
from memenvs.support.files import PathLike, write_atomically
from memenvs.support.guard import locked

REPORT = "report"  # the folder inside a benchmark's or an exam's
CHATS = "chat"  # the folder inside a report's


class Summary(NamedTuple):
    """What a terminal shows of a report."""

    tables: list[Table]
    notes: list[str]
    pages: list[Path]


def compared(
    folders: Iterable[PathLike], stored: Iterable[str] = (), scores_version: int | None = None
) -> Comparison:
    """The runs in these folders, beside the stored results that are named or that they ask for."""
    return compare(with_rivals(read_folders(folders), stored), scores_version)


def write_report(found: Comparison, out: Path) -> Summary:
    """Replace the report in this folder."""
    if not (found.runs or found.profiles or found.lives):
        cause = "; tuning runs do not count" if found.tuning else ""
        raise ValueError(f"there is no finished run to report{cause}")
    if out.exists() and not out.is_dir():
        raise ValueError(f"{out} is a file; a report needs a folder")
    main = Document(
        tables.all_tables(found), all_figures(found), tables.notes(found), all_sheets(found)
    )
    summary = Summary(tables.main_tables(found), [*main.notes], [_write(main, out)])
    if chats := chat_document(found):
        summary.tables.extend(chats.tables)
        summary.pages.append(_write(chats, out / CHATS))
    return summary


def _write(document: Document, out: Path) -> Path:
    """Files of the same names that no report wrote are safe."""
    shown = document.tables, document.figures, document.notes
    files: dict[str, str | bytes] = {
        "report.md": markup.markdown(*shown),
        "report.tex": markup.latex(*shown),
    }
    files |= {f"{table.name}.tex": markup.latex_table(table) for table in document.tables}
    files |= {f"{name}.csv": text for name, text in document.sheets.items()}
    for name, figure in document.figures.items():
        files |= {f"{name}.png": figure.png, f"{name}.pdf": figure.pdf}
    files = {PAGE: markup.page(*shown, [*files]), **files}  # first, as it marks the folder
    with locked(out, wait=10):
        page = (out / PAGE).read_text("utf-8", "replace") if (out / PAGE).is_file() else ""
        earlier = {*markup.listed_files(page)}
        if taken := [name for name in files if name not in earlier and (out / name).exists()]:
            raise FileExistsError(f"{out / taken[0]} is not from a report; choose another --out")
        for name in earlier - files.keys():  # it would pass for part of this report
            (out / name).unlink(missing_ok=True)
        for name, content in files.items():
            write_atomically(out / name, content)
    return out / PAGE
