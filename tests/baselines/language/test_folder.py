import json

import pytest

from memenvs.baselines.language import chat
from tests.baselines.language.readers import CHAIN, Counted
from tests.baselines.language.support import TOKENS
from tests.stored import copy_stored

AS_STORED = {"memory": "window", "memory_options": {"turns": 2}, "episodes": 2}


def result(folder):
    return json.loads((folder / "result.json").read_text())


def test_a_released_run_opens_whole_and_costs_nothing(server, tmp_path):
    folder = copy_stored("chat", tmp_path)
    before = result(folder)
    report = server.chat(out=folder, **AS_STORED)
    assert report.complete and report.score == before["score"] and not server.requests
    assert result(folder).items() >= (before | {"format_version": 2}).items()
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
    assert {key: result(server.folder)[key] for key in ("algo", "settings", "options", "code")} == {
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
