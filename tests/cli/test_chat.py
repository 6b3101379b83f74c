import json

import pytest

from memenvs.cli import main
from tests.baselines.language.support import Raw, serving


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serving(tmp_path / "runs", monkeypatch) as server:
        yield server


def run(server, arguments, id="OpaqueKnapsack-Easy"):
    return main(["chat", id, "--model", "org/tiny", "--base-url", server.url, *arguments.split()])


def test_a_run_reports_a_loss_and_then_resumes(server, capsys):
    server.first = [Raw(429, "slow down")]
    arguments = "--memory window --turns 2 --episodes 3 --concurrency 1 --retries 0"
    assert run(server, arguments) == 1
    printed = capsys.readouterr()
    assert "2 of 3" in printed.out and "1 lost (HTTP 429: slow down" in printed.err
    assert run(server, arguments) == 0
    printed = capsys.readouterr().out
    for figure in ("3 of 3", "95% interval", "solver", "invalid moves", "total tokens", "peak"):
        assert figure in printed
    (folder,) = server.folder.iterdir()
    assert folder.name in printed and (folder / "result.json").exists()


def test_there_is_no_default_endpoint(server, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert main(["chat", "OpaqueKnapsack", "--model", "tiny", "--memory", "none"]) == 2
    assert "--base-url" in capsys.readouterr().err and not server.requests


@pytest.mark.parametrize(
    ("id", "arguments", "cause"),
    [
        ("OpaqueKnapsack", "--memory perfect", "scratchpad"),
        ("OpaqueKnapsack", "--memory full --turns 3", "no option 'turns'"),
        ("OpaqueKnapsack", "--memory scratchpad --characters 0", "characters"),
        ("OpaqueKnapsack", "--memory none --episodes 0", "episodes"),
        ("OpaqueKnapsack", "--memory none --concurrency 0", "concurrency"),
        ("OpaqueKnapsack", "--memory none --set view=state", "text view"),
        ("OpaqueKnapsack", "--memory none --set rule=paper", "did you mean 'rules'"),
        ("OpaqueKnapsack", "--memory none --export data.jsonl", "--seeds training"),
        ("MemoryChain-Ladder", "--memory none", "a rung"),
        ("CueRelay", "--memory none", "multiagent"),
    ],
)
def test_a_mistake_gets_one_line_and_costs_nothing(server, capsys, id, arguments, cause):
    assert run(server, arguments, id) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not server.requests and not server.folder.exists()


def test_an_estimate_needs_no_model_and_the_solver_no_endpoint(server, capsys, tmp_path):
    played = ["chat", "MemoryChain-Easy", "--memory", "retrieval", "--option", "k=1"]
    played += ["--merge-idle", "--episodes", "3", "--seeds", "training"]
    assert main([*played, "--estimate"]) == 0
    assert "as the solver does 3 " in " ".join(capsys.readouterr().out.split())
    assert not server.folder.exists()
    assert main([*played, "--model", "solver", "--stream", "--export", "data.jsonl"]) == 0
    printed = capsys.readouterr().out
    assert "gain over the control" in printed and "Exported 3 calls" in printed
    assert len((tmp_path / "data.jsonl").read_text().splitlines()) == 3


def test_the_reader_prints_a_scorecard_on_a_rung_beside_our_memories(server, capsys, tmp_path):
    (tmp_path / "mine.py").write_text("class Sieve:\n    reset = add = search = lambda *a: []\n")
    played = ["chat", "StaleFacts", "--rung", "2", "--model", "reader", "--episodes", "2"]
    assert main([*played, "--memory", "cupmem", "--out", "runs/cupmem"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "this run window scratchpad retrieval graph cupmem" in printed and "void fact" in printed
    stored = json.loads((tmp_path / "runs/cupmem/result.json").read_text())
    assert (stored["score"], stored["dials"]["rung"]) == (1, 2) and "Ladder" in stored["id"]
    assert main([*played, "--memory", "mine.py:Sieve", "--no-beside"]) == 1
    assert "found nothing" in capsys.readouterr().out
    assert main(["report", "runs", "--out", "report"]) == 0
    assert "asked: a void fact" in (tmp_path / "report/chat/report.html").read_text()
