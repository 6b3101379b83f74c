import csv
import dataclasses
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

import memenvs
from memenvs.baselines.report.writing import write_report
from memenvs.cli import main
from memenvs.lifelong import Scenario
from memenvs.lifelong.life import Curve, Life, save_record
from memenvs.lifelong.suites import make_suite
from tests.baselines.report.helpers import CHAIN, MAZE, compared, runs

ODD = "=<script>a|b</script> $x_{ 100% \\input{none} é 記"


@pytest.fixture(scope="module")
def odd_report(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    more = {"curve": [[500, 0.2], [1000, 0.9]], "parameters": 1234, "cpu_seconds": 2.0}
    groups = [runs(a, [0.1, 0.9], id, **more) for a in (ODD, "[*b") for id in (MAZE, CHAIN)]
    write_report(compared(*groups), out)
    return out


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Run `memenvs report` in an empty folder, without the seconds that figures take."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("memenvs.baselines.report.writing.all_figures", lambda found: {})
    return lambda *arguments: (main(["report", *arguments]), "".join(capsys.readouterr()))


def test_the_page_is_self_contained_and_names_stay_text(odd_report):
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((odd_report / "report.html").read_text())
    assert ODD in texts and not {"script", "link"} & {tag for tag, _ in tags}
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    assert len(sources) == 3 and all(one.startswith("data:image/png") for one in sources)


def test_names_stay_text_in_markdown_and_csv(odd_report):
    assert r"=\<script\>a\|b" in (odd_report / "report.md").read_text()
    with open(odd_report / "runs.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 8 and rows[0]["agent"] == f"'{ODD}"
    assert float(rows[0]["scaled_score"]) < 0  # a number keeps its minus sign


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(odd_report):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    done = subprocess.run(command, cwd=odd_report, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]


def test_it_reads_what_evaluate_wrote(report):
    memenvs.evaluate(memenvs.solver(MAZE), MAZE, out="runs/outside", episodes=5, name="mine")
    Path("runs/outside/config.json").write_text('{"its": "own"}')
    status, text = report("runs")
    assert status == 0 and "Not scored on the protocol's 1,000 episodes: mine." in text
    assert "| EndlessTMaze-v0 | 1.00 (1) |" in Path("report/report.md").read_text()


def test_it_reads_lifelong_runs(report):
    life = Life(
        method="ewc",
        options={},
        seed=0,
        suite=make_suite([MAZE]),
        view="array",
        observe_task=False,
        scenario=Scenario.condensed(1, 100),
        num_envs=None,
        episode_seeds="evaluation",
        task_information="boundaries",
        scores=[[0.0], [0.5]],
        curves=[Curve([0, 100], [[0.0], [0.5]])],
    )
    for seed, score in enumerate((0.4, 0.6)):
        metrics = {"average_performance": score, "libero_auc": None}
        save_record(dataclasses.replace(life, seed=seed, metrics=metrics), f"lives/{seed}")
    save_record(dataclasses.replace(life, seed=2, scores=[[0.0]], curves=[]), "lives/2")
    status, text = report("lives")
    assert status == 0 and "is unfinished" in text
    assert "| ewc | boundaries | 2 | 0.50 ± 0.10 | - |" in Path("report/report.md").read_text()
    assert len(Path("report/lifelong.csv").read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score": "high"}, "$.score"),
        ({"score": float("nan")}, "$.score"),
        ({"curve": [[1, 2, 3]]}, "$.curve[0]"),
        ({"sweep": [{"dials": {}}]}, "`score`"),
        ({"format_version": 9}, "upgrade memenvs"),
        ({"episode_seeds": "tuning"}, "tuning runs do not count"),
    ],
)
def test_a_bad_result_is_named_and_nothing_is_written(report, change, message):
    record = {"format_version": 1, "id": MAZE, "agent": "a", "score": 1, "episodes": 9}
    Path("result.json").write_text(json.dumps(record | change))
    status, text = report(".")
    assert status == 2 and message in text and not Path("report").exists()


def test_nothing_to_read_is_said(report):
    assert "holds no run" in report(".")[1]
    assert "there is no folder" in report("absent")[1]
    assert "no stored results named" in report("--stored", "absent")[1]


def test_it_replaces_a_report_but_not_a_users_files(report):
    memenvs.evaluate(memenvs.solver(MAZE), MAZE, out="run", episodes=2)
    Path("report.tex").write_text("my paper")
    assert "is not from a report" in report("run", "--out", ".")[1]
    assert Path("report.tex").read_text() == "my paper"
    assert report("run")[0] == 0
    Path("report/lifelong.csv").write_text("mine")
    assert report("run")[0] == 0 and Path("report/lifelong.csv").exists()
    page = Path("report/report.html")  # as the first format had it, with no list of its files
    page.write_text(re.sub('<meta name="files".*', "", page.read_text()))
    assert report("run")[0] == 0 and not Path("report/lifelong.csv").exists()
