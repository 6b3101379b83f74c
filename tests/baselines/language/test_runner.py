import json
import threading

import gymnasium as gym
import pytest

import memenvs
from memenvs.baselines.language.report import interval
from memenvs.support.guard import locked
from memenvs.tasks.knapsack import PersistentAgent
from tests.baselines.language.support import ID, TOKENS, Raw, three_moves


def test_a_model_that_plays_as_the_solver_gets_the_solvers_score(server):
    solver = memenvs.solver(ID, view="text")

    def answer(request):
        observation = request["messages"][1]["content"]
        if "capacity is" in observation:
            solver.reset()
        return f"<think>finish?</think>Let me see. I will {solver.act(observation)} now."

    server.answer = answer
    report = server.chat(episodes=3)
    assert report.score == pytest.approx(memenvs.certify(ID, episodes=3).solver)
    assert report.score_interval[0] < report.score <= report.score_interval[1]
    assert (report.invalid_moves, report.moves) == (0, len(server.requests))
    assert (report.total_tokens, report.peak_tokens) == (TOKENS * report.moves, TOKENS)
    result = json.loads((server.folder / "result.json").read_text())
    assert (result["score"], result["agent"]) == (pytest.approx(report.score), "tiny (none)")
    kinds = [record["type"] for record in server.records()]
    assert kinds == ["start", *["turn"] * report.finished[0].length, "end"]


@pytest.mark.parametrize(
    ("memory", "options", "operation", "shown"),
    [
        ("none", {}, "<note>NOTED</note>", set()),
        ("full", {}, "", {"capacity is", "item_1 has", "item_2 has"}),
        ("window", {"turns": 1}, "", {"item_2 has"}),
        ("scratchpad", {}, "<note>NOTED</note>", {"NOTED"}),
        ("notebook", {}, "<add>NOTED</add>", {"NOTED"}),
        ("prune", {}, '<prune ids="1,2">NOTED</prune>', {"NOTED", "item_2 has"}),
    ],
)
def test_only_what_the_memory_allows_is_sent(server, memory, options, operation, shown):
    server.first = [f"CHATTER <action>inspect item_{item}</action>" for item in (1, 2, 3)]
    server.first[-1] += operation
    server.answer = lambda request: "finish"
    assert server.chat(memory=memory, memory_options=options).memory_errors == 0
    system, user = server.requests[-1]["messages"]
    assert system == server.requests[0]["messages"][0] and "item_3 has" in user["content"]
    marks = {"capacity is", "item_1 has", "item_2 has", "NOTED", "CHATTER"}
    assert {mark for mark in marks if mark in user["content"]} == shown


def test_replies_with_no_command_are_counted(server):
    server.first = ["Hello!", "<action>dance</action>", "finish"]
    report = server.chat()
    assert (report.invalid_moves, report.moves) == (2, 3)


@pytest.mark.parametrize(
    "env_id", [name for name in memenvs.ids() + memenvs.ids("probe") if "-Easy-" in name]
)
def test_every_text_view_can_be_played(server, env_id):
    first, _ = gym.make(env_id, view="text").reset(seed=2**63)
    move = memenvs.solver(env_id, view="text").act(first)
    server.answer = lambda request: f"Sure.\n<action>{move}</action>"
    assert server.chat(env_id, dials={"max_steps": 1}).complete
    assert (server.records()[1]["context"], server.records()[1]["invalid"]) == (first, False)


def test_the_code_environment(server):
    def answer(request):
        code = PersistentAgent().act(request["messages"][1]["content"])
        return f"Here is my plan.\n```python\n{code}\n```\nGood luck!"

    server.answer = answer
    report = server.chat("memenvs/OpaqueKnapsackCode-v0", episodes=2, concurrency=2)
    assert report.score > 0.6 and report.invalid_moves == 0
    assert report.counts["tool_calls"] > 20 and report.counts["missing_variable_errors"] == 0


def test_episodes_run_side_by_side_with_the_same_results(server, tmp_path):
    alone = server.chat(episodes=3, out=tmp_path / "alone")
    together = threading.Barrier(3, timeout=60)

    def answer(request):
        if "There are" in request["messages"][1]["content"]:
            together.wait()
        return three_moves(request)

    server.answer = answer
    assert server.chat(episodes=3, concurrency=3).finished == alone.finished


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_cap_stops_the_run_and_resuming_pays_for_nothing_twice(server, tmp_path, concurrency):
    whole = server.chat(episodes=6, out=tmp_path / "whole")
    server.requests.clear()
    for _ in range(2):
        capped = server.chat(episodes=6, concurrency=concurrency, token_cap=4 * TOKENS - 5)
        assert capped.total_tokens == 4 * TOKENS and len(server.requests) == 4
        assert "cap" in capped.stop_reason and not capped.errors
    for _ in range(2):
        resumed = server.chat(episodes=6)
        assert (resumed.finished, resumed.total_tokens) == (whole.finished, whole.total_tokens)
        assert len(server.requests) == whole.moves


def test_a_transcript_cut_by_a_crash_or_saved_on_windows_resumes(server):
    server.first = ["inspect 1", "inspect 2", Raw(400)]
    server.chat()
    path = server.folder / "transcripts/000000.jsonl"
    start, first, second, _ = path.read_text().splitlines()
    path.write_bytes(f"{start}\r\n\r\n{first}\r\n{second[:40]}".encode("utf-8-sig"))
    server.first = ["finish"]
    assert server.chat().moves == 2 and len(server.requests) == 4


def test_an_interruption_keeps_what_was_paid_for(server):
    def interrupt(finished, tokens):
        if finished:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        server.chat(episodes=1000, progress=interrupt)
    asked = len(server.requests)
    assert server.chat().complete and len(server.requests) == asked


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"memory": "full"}, "memory is 'none', not 'full'"),
        ({"endpoint": {"model": "large"}}, "model is 'tiny', not 'large'"),
        ({"dials": {"rules": "paper"}}, "rules is 'strict', not 'paper'"),
        ({"endpoint": {"temperature": 0.5}}, "temperature is None, not 0.5"),
    ],
)
def test_a_folder_is_resumed_only_with_its_own_settings(server, change, cause):
    server.chat()
    with pytest.raises(ValueError, match=cause):
        server.chat(**change)


def test_a_folder_in_use_or_of_another_kind_is_refused(server, tmp_path):
    with locked(server.folder), pytest.raises(ValueError, match="in use by another run"):
        server.chat()
    (tmp_path / "result.json").write_text("{}")
    with pytest.raises(FileExistsError, match="holds a result"):
        server.chat(out=tmp_path)
    assert not server.requests


def test_the_interval_is_agresti_and_coulls_and_never_a_point():
    assert interval([1.0] * 15 + [0.0] * 5) == pytest.approx((0.5275, 0.8919), abs=5e-4)
    low, high = interval([0.0] * 5)
    assert low == 0 and 0.4 < high < 0.6
