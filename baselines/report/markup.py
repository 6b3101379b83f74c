"""Tables of plain text, and those as Markdown, LaTeX and HTML, with all text escaped."""

from __future__ import annotations

import base64
import html
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from memenvs.baselines.report.statistics import standard_error
from memenvs.support.migrations import upgraded

ABSENT = "-"
BOLD = " Bold: the best, and those whose difference from it has 0 in its 95% interval."
PAGE = "report.html"
TITLE = "memenvs report"
SIGNATURE = '<meta name="generator" content="memenvs report">'
LATEX_ROWS = 40  # to a page
_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*`"},  # a row must not start with the first three
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "§": r"$\mathsection$",
}
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs}
\usepackage{graphicx}
\begin{document}
"""


class Best(str):
    """A cell whose figure is set in bold. Brackets and marks that follow it are not."""

    __slots__ = ()

    def set_in(self, template: str, escape: Callable[[str], str]) -> str:
        figure = re.split(r" [(\[†‡§]", self)[0]
        return template % escape(str(figure)) + escape(self[len(figure) :])


class Table(NamedTuple):
    """The first column names the rows. `name` names its files."""

    name: str
    title: str
    caption: str
    header: list[str]
    rows: list[list[str]]


def bold_if(best: bool, text: str) -> str:
    return Best(text) if best else text


def bold_note(rows: Iterable[Sequence[str]]) -> str:
    """The sentence that explains bold cells, if there are any."""
    return BOLD * any(isinstance(cell, Best) for row in rows for cell in row)


def number(value: float) -> str:
    """Two decimals, and never minus zero."""
    return f"{value:z.2f}"


def interval(ends: tuple[float, float] | None) -> str:
    return " to ".join(map(number, ends)) if ends else "too few seeds"


def mean_and_error(values: Sequence[float]) -> str:
    error = standard_error(values)
    return number(fmean(values)) + ("" if error is None else f" ± {number(error)}")


def span(values: Iterable[int | None]) -> str:
    """The least and the greatest of those that are known."""
    known = sorted({value for value in values if value is not None})
    return " to ".join(dict.fromkeys(f"{v:,}" for v in known[:1] + known[-1:])) or ABSENT


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


class Figure(NamedTuple):
    """A picture, in the two formats that the documents use."""

    after: str  # the name of the table that it follows
    caption: str
    png: bytes
    pdf: bytes


class Document(NamedTuple):
    """What each kind of report comes to."""

    tables: Sequence[Table]
    figures: Mapping[str, Figure]
    notes: Sequence[str]
    sheets: Mapping[str, str]  # CSV, by name


def markdown_table(table: Table, verbatim: bool = False) -> str:
    """The table and its caption. A `verbatim` one is Markdown already, and is set flush left."""
    escape = (lambda text: text.replace("|", r"\|")) if verbatim else _markdown
    lines = ["| " + " | ".join(map(escape, row)) + " |" for row in (table.header, *table.rows)]
    count = len(table.header)
    lines.insert(1, "|---" * count + "|" if verbatim else "|---" + "|--:" * (count - 1) + "|")
    return "\n".join([*lines, "", escape(table.caption)]).rstrip()


def markdown(tables: Sequence[Table], figures: Mapping[str, Figure], notes: Sequence[str]) -> str:
    parts = [f"# {TITLE}", "\n".join(f"- {_markdown(note)}" for note in notes)]
    for table in tables:
        parts += [f"## {_markdown(table.title)}", markdown_table(table)]
        for name, figure in _after(table, figures):
            parts += [f"![{name}]({name}.png)", _markdown(figure.caption)]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex_table(table: Table) -> str:
    """Floats for `\\input`, no wider than the line. They use booktabs and graphicx."""
    lines = []
    for first in range(0, len(table.rows), LATEX_ROWS):
        rows = [table.header, *table.rows[first : first + LATEX_ROWS]]
        header, *body = (" & ".join(map(_latex, row)) + r" \\" for row in rows)
        caption = "Continued." if first else _latex(f"{table.caption:.1500}")
        lines += [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{_latex(table.title)}. {caption}}}",
            *([] if first else [rf"\label{{tab:{table.name}}}"]),
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def latex(tables: Sequence[Table], figures: Mapping[str, Figure], notes: Sequence[str]) -> str:
    lines = [rf"\section*{{{TITLE}}}", *(rf"\noindent {_latex(note)}\par" for note in notes)]
    for table in tables:
        lines.append(rf"\input{{{table.name}.tex}}")
        for name, figure in _after(table, figures):
            size = r"width=\linewidth,height=0.8\textheight,keepaspectratio"
            lines += [
                r"\begin{figure}[htbp]",
                rf"\centering\includegraphics[{size}]{{{name}.pdf}}",
                rf"\caption{{{_latex(figure.caption)}}}",
                r"\end{figure}",
            ]
    return _PREAMBLE + "\n".join([*lines, r"\end{document}"]) + "\n"


def page(
    tables: Sequence[Table],
    figures: Mapping[str, Figure],
    notes: Sequence[str],
    files: Sequence[str],
) -> str:
    """One HTML file that needs no other, and runs no script. It lists the files beside it."""

    def tagged(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{_html(text)}</{tag}>" for text in texts)

    links = "".join(f'<a href="#{table.name}">{_html(table.title)}</a>' for table in tables)
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        SIGNATURE,
        f'<meta name="files" content="{" ".join(files)}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{TITLE}</title>",
        f"<style>\n{Path(__file__).with_name('page.css').read_text()}</style>",
        f"<h1>{TITLE}</h1>\n<nav>{links}</nav>",
        f"<ul>{tagged('li', notes)}</ul>" if notes else "",
    ]
    for table in tables:
        body = "\n".join(f"<tr>{tagged('td', row)}</tr>" for row in table.rows)
        parts += [
            f'<h2 id="{table.name}">{_html(table.title)}</h2>',
            tagged("p", [table.caption]),
            f'<div class="wide"><table>\n<thead><tr>{tagged("th", table.header)}</tr></thead>',
            f"<tbody>\n{body}\n</tbody></table></div>",
        ]
        for _, figure in _after(table, figures):
            image = f"data:image/png;base64,{base64.b64encode(figure.png).decode()}"
            parts.append(f'<figure><img alt="{html.escape(figure.caption)}" src="{image}">')
            parts.append(f"{tagged('figcaption', [figure.caption])}</figure>")
    return "\n".join([*filter(None, parts), "</html>\n"])


def listed_files(text: str) -> list[str]:
    """The files that were written with this page; none if it is no report's."""
    if SIGNATURE not in text:
        return []
    found = re.search(r'<meta name="files" content="([a-z0-9. -]*)">', text)
    names = re.findall(r"[a-z0-9-]+\.(?:tex|csv|png|pdf|md)", found[1]) if found else []
    record = {"format_version": 1 + bool(found), "files": names}
    return [PAGE, *upgraded("report", record, PAGE)["files"]]


def _after(table: Table, figures: Mapping[str, Figure]) -> list[tuple[str, Figure]]:
    return [(name, figure) for name, figure in figures.items() if figure.after == table.name]


def _html(text: str) -> str:
    if isinstance(text, Best):
        return text.set_in("<b>%s</b>", _html)
    return html.escape(_printable(text))


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def _markdown(text: str) -> str:
    """An underscore inside a word marks nothing up, and is left alone for plain-text readers."""
    if isinstance(text, Best):
        return text.set_in("**%s**", _markdown)
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _printable(text))


def _latex(text: str) -> str:
    def escape(char: str) -> str:
        known = char.isascii() or ("À" <= char <= "ÿ" and char not in "ÐÞðþ")
        return _LATEX.get(char, char if known else f"{{[}}U+{ord(char):04X}{{]}}")

    if isinstance(text, Best):
        return text.set_in(r"\textbf{%s}", _latex)
    escaped = re.sub(r"-(?=-)", "-{}", "".join(map(escape, _printable(text))))
    return re.sub(r"(?<![^ ])-(?=\d)", "$-$", escaped)
