"""What a reviewer asks for: differences, bold type, sweeps and steady colours."""

import io
import sys

import pytest

from memenvs.baselines.report import markup, sheets, tables
from memenvs.baselines.report.comparison import sweeps
from memenvs.baselines.report.drawing import styles_of
from memenvs.baselines.report.figures import all_figures
from memenvs.cli import main
from tests.baselines.report.helpers import compared, runs

OWN = {"references": {"random": 0.0, "memoryless": 0.0, "solver": 1.0}, "id": "user/Own-v0"}


def test_the_best_and_those_not_told_from_it_are_bold_in_every_format():
    scores = {"a": [0.8, 0.9, 1.0], "b": [0.75, 0.85, 0.95], "c": [0.1, 0.2, 0.3]}
    found = compared(*(runs(agent, own, **OWN) for agent, own in scores.items()))
    table, cells = tables.scores(found), ["0.90 ± 0.06", "0.85 ± 0.06", "0.20 ± 0.06"]
    assert "| **{}** (3) | **{}** (3) | {} (3) |".format(*cells) in markup.markdown_table(table)
    assert "<b>{}</b> (3)</td><td>{} (3)<".format(*cells[1:]) in markup.page([table], {}, [], [])
    assert markup.latex_table(table).count(r"\textbf{") == 2
    summary = sheets.all_sheets(found)["summary"].splitlines()
    assert [line.split(",")[-1] for line in summary] == ["best", "True", "True", "False"]
    pairs = tables.pairwise(found).rows
    assert [(*row[:3], row[4]) for row in pairs] == [
        ("a", "b", "0.05", "0.67"),
        ("a", "c", "0.70", "1.00"),
        ("b", "c", "0.65", "1.00"),
    ]


def test_a_swept_dial_is_in_numerical_order_and_gets_a_figure():
    groups = [runs("a", [1 / n, 0.0], dials={"n": n, "m": 1}, **OWN) for n in (100, 2, 16)]
    points = [{"dials": {"k": k}, "score": k / 10} for k in (10, 9)]
    found = compared(*groups, runs("b", [1, 1], dials={"n": 2, "m": 1}, sweep=points, **OWN))
    assert [task.dials["n"] for task in found.tasks] == [2, 16, 100]
    across_tasks, own = sweeps(found)
    assert (across_tasks.task, across_tasks.dial) == ("user/Own-v0 m=1", "n")
    assert across_tasks.scores["a"] == {"2": [0.5, 0], "16": [0.0625, 0], "100": [0.01, 0]}
    assert ([*own.values], own.scores) == (["9", "10"], {"b": {"9": [0.9] * 2, "10": [1.0] * 2}})
    assert all_figures(found)["sweeps"].pdf.startswith(b"%PDF")


def test_a_built_in_core_has_its_colour_in_any_company():
    narrow = runs("lstm", [1], name="lstm (hidden_size=8)")
    alone = styles_of(runs("lstm", [1]))["lstm"]
    crowd = styles_of(narrow + runs("Mine", [1]) + runs("gru", [1]) + runs("lstm", [1]))
    assert crowd["lstm"] == alone and len({style.colour for style in crowd.values()}) == 4
    beside = styles_of(runs("lstm", [1], source="stored:exam") + runs("Mine", [1]))
    assert beside["lstm"].colour == alone.colour
    assert beside["Mine"].line["zorder"] > beside["lstm"].line["zorder"]


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
def test_tables_print_in_any_encoding(encoding, tmp_path, monkeypatch):
    found = compared(runs("記", [1, 0], **OWN), runs("b", [1], steps=5, **OWN))
    monkeypatch.setattr("memenvs.baselines.report.writing.compare", lambda *given: found)
    monkeypatch.setattr("memenvs.baselines.report.writing.all_figures", lambda found: {})
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
    assert main(["report", "--stored", "quick", "--out", str(tmp_path)]) == 0
    text = sys.stdout.buffer.getvalue().decode(encoding)
    assert r"\u8a18" in text and "(2) +" in text and "report.html" in text
