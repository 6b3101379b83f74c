import json
from pathlib import Path

import numpy as np
import pytest

from memenvs.baselines.language import Endpoint, Transcript, chat, export
from memenvs.support.migrations import upgraded
from tests.baselines.language.readers import CHAIN, Counted, First, chain_reader
from tests.baselines.language.support import TOKENS, Raw, serving
from tests.stored import copy_stored

AS_STORED = {"memory": "window", "memory_options": {"turns": 2}, "episodes": 2}


def result(folder):
    return json.loads((folder / "result.json").read_text())


def test_a_released_run_opens_whole_and_costs_nothing(server, tmp_path):
    folder = copy_stored("chat", tmp_path)
    before = result(folder)
    report = server.chat(out=folder, **AS_STORED)
    assert report.complete and report.score == before["score"] and not server.requests
    assert result(folder)["dials"].items() >= before.pop("dials").items()  # dials may be added
    assert result(folder).items() >= (before | {"format_version": 3}).items()
    assert result(folder)["settings"]["reply_tokens"] is None  # it was not recorded


def test_a_released_unfinished_run_resumes_to_its_end(server, tmp_path):
    folder = copy_stored("unfinished-chat", tmp_path)
    with pytest.raises(ValueError, match="its turns is 2, not 3"):
        server.chat(out=folder, **AS_STORED | {"memory_options": {"turns": 3}})
    report = server.chat(out=folder, **AS_STORED)
    assert report.score == result(copy_stored("chat", tmp_path))["score"]
    assert (len(server.requests), report.total_tokens) == (2, 6 * TOKENS)


def test_the_result_holds_the_configuration(server):
    server.chat(endpoint={"temperature": 0.5, "reply_tokens": 64}, **AS_STORED)
    server.chat(endpoint={"temperature": 0.5, "reply_tokens": 99}, **AS_STORED)  # asks nothing
    stored = result(server.folder)
    assert stored["settings"].pop("server") == Endpoint(model="tiny", base_url=server.url).server
    assert {key: stored[key] for key in ("algo", "settings", "options", "code")} == {
        "algo": "chat",
        "settings": {"model": "tiny", "memory": "window", "temperature": 0.5, "reply_tokens": 64},
        "options": {"turns": 2, "characters": None},
        "code": {},
    }
    server.chat(endpoint={"temperature": 0.5, "reply_tokens": 99}, **AS_STORED | {"episodes": 3})
    assert result(server.folder)["settings"]["reply_tokens"] == [64, 99]


def test_an_edited_task_is_refused(server, monkeypatch):
    digests = iter(("before", "after"))
    user_code = "memenvs.baselines.language.runner.user_code"
    monkeypatch.setattr(user_code, lambda env_id: {"task": next(digests)})
    server.chat()
    with pytest.raises(ValueError, match="the code of its task has changed"):
        server.chat()


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("chat.json", '"tiny"', "7", r"chat\.json is not valid.*\$\.model"),
        ("chat.json", '"format_version": 1', '"format_version": 9', "upgrade memenvs"),
        ("transcripts/000000.jsonl", '"turn": 2', '"turn": "2"', r"line 3 is not valid.*\$\.turn"),
        ("transcripts/000000.jsonl", '"type": "end", ', "", "missing required field `type`"),
    ],
)
def test_a_damaged_file_is_named(server, tmp_path, name, old, new, cause):
    path = copy_stored("chat", tmp_path) / name
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=cause):
        server.chat(out=tmp_path / "chat", **AS_STORED)


def test_a_stored_stream_resumes_with_what_its_memory_had_learnt(tmp_path):
    folder, model = copy_stored("unfinished-chat-stream", tmp_path, 2), Counted(lambda m: "one")
    settings = {"memory": "reflexion", "merge_idle": True, "trials": 2, "episodes": 4}
    report = chat(CHAIN, model, name="tiny", out=folder, **settings)
    assert "Do not answer one." in model.contexts[0] and report.complete
    assert report.calls + report.control.calls == len(model.requests) + 2


def test_a_cut_reply_that_an_earlier_release_played_is_reported(server, tmp_path):
    path = copy_stored("chat", tmp_path) / "transcripts/000000.jsonl"
    path.write_text(path.read_text().replace('"stop"', '"length"', 1))
    assert server.chat(out=tmp_path / "chat", **AS_STORED).label == "tiny (window, replies cut)"


def test_one_servers_run_is_never_taken_for_anothers(server, tmp_path, monkeypatch):
    with serving(tmp_path / "other", monkeypatch) as other:
        other.answer = lambda request: Raw(401)
        assert not other.chat(out=server.folder).complete  # which binds the folder to nobody
        other.answer = lambda request: "finish"
        first = server.chat(endpoint={"base_url": f"{server.url}/chat/completions"})
        with pytest.raises(ValueError, match="another URL"):
            other.chat(out=server.folder)
        assert other.chat().configuration != first.configuration
        assert other.chat(out=server.folder, episodes=2, same_model=True).complete
        assert other.chat(out=server.folder, episodes=2).configuration == first.configuration
        assert server.chat(episodes=2).complete and len(server.requests) == 3


def test_a_finished_result_never_shrinks(server, tmp_path):
    server.chat(episodes=3, seeds="tuning")
    before = result(server.folder)
    assert server.chat(episodes=1, seeds="tuning").complete
    assert not server.chat(episodes=5, seeds="tuning", token_cap=1).complete
    export(server.folder, tmp_path / "data.jsonl")
    with pytest.raises(ValueError, match="is kept"):
        export(server.folder, tmp_path / "data.jsonl", min_score=1)
    for path in (server.folder / "transcripts").iterdir():
        path.unlink()
    with pytest.raises(ValueError, match="holds another run"):
        server.chat(memory="full")
    assert result(server.folder) == before and (tmp_path / "data.jsonl").stat().st_size


def test_numpy_numbers_name_the_same_run(server, tmp_path, monkeypatch):
    class Sized(First):
        def __init__(self, sizes):
            pass

    def play(number):
        asking = {"reply_tokens": number(64), "retries": number(1), "timeout": number(9)}
        counts = {"episodes": 2, "concurrency": 2, "token_cap": 10**6, "trials": 2, "seed": 3}
        settings = {name: number(value) for name, value in counts.items()}
        settings["dials"] = {"length": number(2)}
        settings["memory_options"] = {"k": number(2), "sizes": [number(3)]}
        asking["temperature"] = number(1) / 2
        return server.chat(CHAIN, asking, memory=Sized, seeds="training", out=None, **settings)

    monkeypatch.chdir(tmp_path)
    first, asked = play(np.int64), len(server.requests)
    assert first.complete and play(int).folder == first.folder and len(server.requests) == asked
    assert first.run.memory_options["sizes"] == [3] and first.run.memory_options["k"] == 2


@pytest.mark.parametrize("options", [{}, {"characters": 6000}])
def test_a_transcript_grows_with_its_episode_and_gives_every_context_back(tmp_path, options):
    sizes, memory = [], "window" if options else "full"
    for pages in (10, 40):
        model, out = Counted(lambda messages: "continue"), tmp_path / str(pages)
        played = {"memory": memory, "memory_options": options, "episodes": 1, "name": "idle"}
        played |= {"dials": {"pages": pages, "questions": 1}, "out": out}
        chat("memenvs/Chronicle-Easy-v0", model, token_cap=4000, **played)
        assert chat("memenvs/Chronicle-Easy-v0", model, **played).complete
        assert [r["context"] for r in Transcript(out, 0) if r["type"] == "turn"] == model.contexts
        sizes.append((out / "transcripts/000000.jsonl").stat().st_size)
    assert sizes[1] < 4 * sizes[0] and sizes[1] < sum(map(len, model.contexts)) / 3


def test_an_old_transcript_goes_on_in_todays_format(tmp_path):
    folder = copy_stored("unfinished-chat-stream", tmp_path, 2)
    settings = {"memory": "reflexion", "merge_idle": True, "trials": 2, "episodes": 4}
    assert chat(CHAIN, chain_reader, name="tiny", out=folder, **settings).complete
    assert {record["format_version"] for record in Transcript(folder, 0)} == {3}


def test_the_third_format_opens_whole(tmp_path):
    folder = copy_stored("chat", tmp_path, 3)
    before, turns = result(folder), [r for r in Transcript(folder, 0) if r["type"] == "turn"]
    assert '"repeats"' in (folder / "transcripts/000000.jsonl").read_text()
    assert all(turns[0]["context"].rpartition("Now\n")[2] in turn["context"] for turn in turns)
    again = chat(
        before["id"], "reader", memory="full", dials=before["dials"], episodes=1, out=folder
    )
    assert again.score == 1 and result(folder)["chat"] == before["chat"]


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_export_is_known_as_one(tmp_path, version):
    stored = Path(__file__).parents[2] / f"stored/format-{version}/chat-export.jsonl"
    for line in map(json.loads, stored.read_text().splitlines()):
        answer = upgraded("export", line, stored)["messages"][-1]
        assert all(type(c["function"]["arguments"]) is dict for c in answer.get("tool_calls", ()))
    (tmp_path / "data.jsonl").write_bytes(stored.read_bytes())
    assert export(copy_stored("chat", tmp_path), tmp_path / "data.jsonl", allow_evaluation=True)
