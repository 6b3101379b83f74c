import json

import pytest

from memenvs.baselines.language import chat, estimate, export
from memenvs.engine.seeds import EVALUATION_START, TRAINING_LIMIT, TUNING_START
from tests.baselines.language.readers import CHAIN, Counted, First
from tests.baselines.language.support import ID


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_training_and_tuning_episodes_are_never_taken_for_a_result(tmp_path):
    played = []
    for seeds, seed in (("evaluation", 0), ("tuning", 0), ("training", 0), ("training", 1)):
        out = tmp_path / f"{seeds}{seed}"
        chat(CHAIN, "solver", memory="full", episodes=1, seeds=seeds, seed=seed, out=out)
        played.append(lines(out / "transcripts/000000.jsonl")[0]["seed"])
    assert played[:2] == [EVALUATION_START, TUNING_START]
    assert max(played[2:]) < TRAINING_LIMIT and abs(played[2] - played[3]) > 10**6
    assert json.loads((tmp_path / "tuning0/result.json").read_text())["episode_seeds"] == "tuning"
    assert not (tmp_path / "training0/result.json").exists()


def test_an_export_holds_what_was_sent_and_said(tmp_path):
    model, path = Counted(), tmp_path / "data.jsonl"
    played = {"episodes": 6, "merge_idle": True, "seeds": "training"}
    report = chat(CHAIN, model, memory="window", out=tmp_path / "run", **played)
    assert export(report.folder, path, system_role=False) == 6
    assert [message["role"] for message in lines(path)[0]["messages"]] == ["user", "assistant"]
    assert export(report.folder, path) == 6
    assert [line["messages"][:2] for line in lines(path)] == [r["messages"] for r in model.requests]
    chance = chat(CHAIN, model, memory="none", out=tmp_path / "none", **played)
    assert 0 < export(chance.folder, path, min_score=1) == 6 * chance.score < 6
    assert lines(path)[0]["messages"][2] == {"role": "assistant", "content": "<action>0</action>"}
    for other in (report.folder / "transcripts/000000.jsonl", report.folder / "chat.json"):
        with pytest.raises(FileExistsError, match="no export"):
            export(report.folder, other)


@pytest.mark.parametrize("moves", ["text", "tools", "choice"])
def test_the_solvers_transcripts_in_every_form(tmp_path, moves):
    settings = {"memory": "full", "episodes": 1, "seeds": "training", "moves": moves}
    report = chat(ID, "solver", **settings, out=tmp_path / "run")
    assert report.score == report.reference_scores()["solver"] and not report.warnings
    assert export(report.folder, tmp_path / "data.jsonl") == report.moves
    last = lines(tmp_path / "data.jsonl")[-1]
    assert ("tools" in last) == ("tool_calls" in last["messages"][2]) == (moves == "tools")
    said = {"text": "<action>finish</action>", "tools": "", "choice": '{"action": "finish"}'}
    assert last["messages"][2]["content"] == said[moves]
    for call in last["messages"][2].get("tool_calls", ()):  # as chat templates want them
        assert call["function"] == {"name": "finish", "arguments": {}}
        assert len(call["id"]) == 9 and call["id"].isalnum()


def test_evaluation_episodes_are_exported_only_on_request(tmp_path):
    folder = chat(CHAIN, "solver", memory="full", episodes=1, out=tmp_path / "run").folder
    with pytest.raises(ValueError, match="--seeds training"):
        export(folder, tmp_path / "data.jsonl")
    assert not (tmp_path / "data.jsonl").exists()
    assert export(folder, tmp_path / "data.jsonl", allow_evaluation=True) == 9


@pytest.mark.parametrize(
    "settings",
    [{"memory": "full"}, {"memory": "window", "merge_idle": True}, {"memory": "exprag"}],
)
def test_an_estimate_is_what_the_solver_then_costs(tmp_path, settings):
    found = estimate(CHAIN, episodes=10, **settings)
    report = chat(CHAIN, "solver", episodes=10, out=tmp_path, **settings)
    both = [report, *filter(None, [report.control])]
    assert found.solver.calls == sum(part.calls for part in both) < found.time_limit.calls
    tokens = sum(part.total_tokens for part in both)
    if settings["memory"] == "exprag":  # whose examples are shorter than their limit
        assert found.solver.tokens > tokens
    else:
        assert found.solver.tokens == pytest.approx(tokens, rel=0.02)


def test_an_estimate_counts_our_memories_calls_and_never_runs_yours():
    class Costly(First):
        def __init__(self):
            raise AssertionError

    assert estimate(CHAIN, memory="graph", episodes=1).solver.calls == 2 * 9
    assert "your memory" in estimate(CHAIN, memory=Costly).unknown
