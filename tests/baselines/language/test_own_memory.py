import asyncio
import itertools
import json
import threading

import pytest

from memenvs.baselines.language import chat
from tests.baselines.language.readers import CHAIN, Counted, First, chain_reader
from tests.baselines.language.support import TOKENS, Raw

SHORT = {"dials": {"length": 2}, "episodes": 2}  # three turns each


class Summariser(First):
    def __init__(self, llm):
        self.llm = llm

    def add(self, text):
        super().add(self.llm([{"role": "user", "content": f"Repeat: {text}"}]))


def echo_or_play(messages):
    return messages[0]["content"] if len(messages) == 1 else chain_reader(messages)


def test_a_function_plays_with_a_class_and_each_episode_has_its_own(tmp_path):
    together, stores = threading.Barrier(3, timeout=60), []

    class Leaky(First):
        def __init__(self):
            self.texts = []
            stores.append(self)

        def reset(self):
            pass

    def model(messages):
        together.wait()
        return chain_reader(messages)

    report = chat(CHAIN, model, memory=Leaky, episodes=6, concurrency=3, out=tmp_path)
    assert report.score == 1 and report.tokens_estimated and report.label == "model (Leaky)"
    assert [len(store.texts) for store in stores if store.texts] == [9] * 6
    assert chat(CHAIN, chain_reader, memory="none", episodes=6, out=tmp_path / "none").score < 1


def test_options_go_to_the_limit_or_to_the_memory(tmp_path):
    class Flood(First):
        def __init__(self, letter):
            self.letter = letter

        def search(self, query, k):
            return [self.letter * 10_000] * 50

    model, options = Counted(), {"letter": "Z", "characters": 40}
    report = chat(CHAIN, model, memory=Flood, memory_options=options, out=tmp_path, **SHORT)
    assert {context.count("Z") for context in model.contexts} == {40}
    assert report.counts == {"texts_over_limit": 60}


def test_a_memorys_calls_are_counted_and_a_stop_anywhere_pays_for_nothing_twice(server, tmp_path):
    server.answer = lambda request: echo_or_play(request["messages"])
    whole = server.chat(CHAIN, memory=Summariser, out=tmp_path / "whole", **SHORT)
    assert (whole.score, whole.calls, whole.usage["memory_calls"]) == (1, 12, 6)
    assert (whole.total_tokens, whole.memory_tokens) == (12 * TOKENS, 6 * TOKENS)
    asked = [*server.requests]
    server.requests.clear()
    for calls in range(1, 13):
        resumed = server.chat(CHAIN, memory=Summariser, token_cap=calls * TOKENS, **SHORT)
        assert len(server.requests) == calls
    assert server.requests == asked and resumed.finished == whole.finished


def test_a_memory_that_never_finds_the_same_twice_resumes_too(server):
    counter = itertools.count()

    class Fickle(First):
        def search(self, query, k):
            return [str(next(counter))]

    server.answer = lambda request: "wait"
    assert not server.chat(CHAIN, memory=Fickle, token_cap=2 * TOKENS, **SHORT).complete
    assert server.chat(CHAIN, memory=Fickle, **SHORT).complete and len(server.requests) == 6


def test_a_failure_that_the_memory_hides_still_loses_the_episode(server):
    class Quiet(Summariser):
        def add(self, text):
            try:
                super().add(text)
            except Exception:
                self.texts.append("")

    server.first = ["wait", Raw(400, "too long")]
    assert server.chat(CHAIN, memory=Quiet).errors == {0: "HTTP 400: too long"}


def test_tokens_that_a_memory_spends_by_itself_are_counted(tmp_path):
    class Spender(First):
        tokens_used = 0

        def add(self, text):
            self.tokens_used += 1000

    report = chat(CHAIN, chain_reader, memory=Spender, out=tmp_path, token_cap=4500, **SHORT)
    assert report.memory_tokens == 5000 and "cap" in report.stop_reason and report.peak_tokens < 200


def test_files_are_named_and_an_edit_is_another_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "class Mine:\n    reset = add = search = staticmethod(lambda *a: [{!r}])\n"
    (tmp_path / "own_model.py").write_text("def say(messages):\n    return 'wait'\n")
    folders = []
    for text in ("a", "a", "b"):
        (tmp_path / "own_memory.py").write_text(source.format(text))
        folders += [chat(CHAIN, "own_model.py:say", memory="own_memory.py:Mine", **SHORT).folder]
    assert folders[0] == folders[1] != folders[2]
    assert json.loads((folders[0] / "result.json").read_text())["agent"] == "say (Mine)"
    with pytest.raises(ValueError, match="the code of its memory has changed"):
        chat(CHAIN, "own_model.py:say", memory="own_memory.py:Mine", out=folders[0], **SHORT)


def test_two_functions_never_share_a_default_folder_unless_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models = [Counted(), Counted(), Counted(), Counted()]
    for model, name in zip(models, [None, None, "mine", "mine"], strict=True):
        chat(CHAIN, model, memory="full", name=name, **SHORT)
    assert [len(model.requests) for model in models] == [6, 6, 6, 0]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"memory": First()}, "must be a class"),
        ({"memory": set}, "set lacks reset and search"),
        ({"memory": First, "memory_options": {"size": 3}}, "First.*'size'"),
        ({"memory": "retrieval", "memory_options": {"size": 3}}, "no option 'size'.*chunk"),
        ({"memory": "graph", "memory_options": {"depth": 0}}, "depth must be"),
        ({"stream": True}, "cannot last through a stream"),
        ({"trials": 3}, "multiple of 3"),
        ({"seed": 1}, "evaluation seeds are fixed"),
        ({"moves": "choice"}, "keyword response_format"),
        ({"endpoint": 7}, "function of messages"),
        ({"endpoint": lambda messages: None}, "as a string, not None"),
        ({"endpoint": "solver", "memory": "scratchpad"}, "writes no notes"),
    ],
)
def test_a_mistake_is_named(tmp_path, wrong, cause):
    settings = {"endpoint": lambda messages: "wait", "memory": "full", "out": tmp_path}
    with pytest.raises(ValueError, match=cause):
        chat(CHAIN, **settings | wrong)


def test_a_full_history_that_drops_turns_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("memenvs.wrappers.text.history.MAX_MEMORY", 100)
    chat(CHAIN, chain_reader, memory="full", episodes=1, out=tmp_path)
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["name"] == "chain_reader (full, turns dropped)"
    assert "5 of its oldest turns were dropped" in result["warnings"][0]


def test_an_asynchronous_memory_is_awaited_on_one_loop_and_closed(server):
    loops, closed = set(), []

    class Awaited(Summariser):
        async def reset(self):
            self.texts, self.loop = [], asyncio.get_running_loop()

        async def add(self, text):
            asked = [{"role": "user", "content": f"Repeat: {text}"}]
            self.texts.append(await self.llm(asked, response_format={"type": "json_object"}))
            loops.add(self.loop is asyncio.get_running_loop())

        async def search(self, query, k):
            for text in self.texts[:1]:
                yield text

        async def close(self):
            closed.append(len(self.texts))

    async def in_a_notebook():
        return server.chat(CHAIN, memory=Awaited, concurrency=2, **SHORT)

    server.answer = lambda request: echo_or_play(request["messages"])
    assert asyncio.run(in_a_notebook()).score == 1 and loops == {True} and closed == [3, 3]
    forms = {len(r["messages"]): r.get("response_format") for r in server.requests}
    assert forms == {1: {"type": "json_object"}, 2: None}


@pytest.mark.parametrize("method", ["__init__", "reset", "add", "search", "end_episode"])
def test_a_memorys_exception_loses_one_episode(tmp_path, method):
    made = itertools.count()

    def fail(*arguments):
        raise OSError("the database is gone")

    def make():
        memory = First()
        if next(made) == 1:  # the first is only a trial
            setattr(memory, method, fail() if method == "__init__" else fail)
        return memory

    report = chat(CHAIN, chain_reader, memory=make, out=tmp_path, **SHORT)
    assert f"{method} raised OSError in test_own_memory.py" in report.errors[0]
    assert [*report.finished] == [1] and not (tmp_path / "result.json").exists()
    assert chat(CHAIN, chain_reader, memory=make, out=tmp_path, **SHORT).score == 1


def test_a_library_that_renames_every_error_changes_nothing(server, tmp_path):
    class Library(Summariser):
        def add(self, text):
            try:
                super().add(text)
            except Exception as error:
                raise LookupError("no facts") from error

    server.first, server.answer = ["wait", Raw(400, "too long")], lambda request: "wait"
    assert server.chat(CHAIN, memory=Library, **SHORT).errors == {0: "HTTP 400: too long"}
    capped = server.chat(CHAIN, memory=Library, token_cap=1, out=tmp_path / "capped", **SHORT)
    assert "cap" in capped.stop_reason and not capped.errors


def test_a_wrong_call_that_the_memory_hides_is_named(tmp_path):
    class Quiet(Summariser):
        def add(self, text):
            try:
                self.llm([{"role": "user", "content": text}], seed=1)
            except ValueError:
                self.texts.append(text)

    with pytest.raises(ValueError, match="one keyword, response_format"):
        chat(CHAIN, chain_reader, memory=Quiet, out=tmp_path, **SHORT)


def test_a_memory_that_stores_nothing_gets_no_ordinary_score(tmp_path):
    class Sieve(First):
        def add(self, text):
            pass

    report = chat(CHAIN, chain_reader, memory=Sieve, out=tmp_path, **SHORT)
    assert report.is_void and "no search found anything" in report.warnings[0]
    assert json.loads((tmp_path / "result.json").read_text())["name"].endswith("found nothing)")


@pytest.mark.parametrize("stream", [False, True])
def test_a_memorys_own_client_is_paid_again_only_with_consent(tmp_path, stream):
    class Spender(First):
        tokens_used = 0

        def add(self, text):
            self.tokens_used += 1000

    played = {"memory": Spender, "out": tmp_path, "stream": stream, "control": False, **SHORT}
    chat(CHAIN, chain_reader, token_cap=4000, **played)
    with pytest.raises(ValueError, match=f"spent {4000 if stream else 1000:,} tokens"):
        chat(CHAIN, chain_reader, **played)
    assert chat(CHAIN, chain_reader, pay_again=True, **played).complete
    assert chat(CHAIN, chain_reader, **played).complete


def test_a_memorys_secrets_are_written_nowhere(tmp_path, monkeypatch):
    monkeypatch.setenv("STORE_API_KEY", "made-up-for-the-store")
    made = itertools.count()

    class Hosted(First):
        def __init__(self, **options):
            self.options, self.number = options, next(made)

        def add(self, text):
            super().add(text)
            if self.number == 1:
                raise PermissionError(f"{self.options} made-up-for-the-store")

    def options(key):
        config = {"api_key": key, "store_key": f"4-{key}-key", "sort_key": "time_of_the_turn"}
        return {"config": config, "url": f"postgres://me:{key}2@db/x?token={key}3"}

    played = {"memory": Hosted, "out": tmp_path, **SHORT}
    lost = chat(CHAIN, chain_reader, memory_options=options("made-up-1"), **played)
    assert "PermissionError" in lost.errors[0] and "made-up" not in repr(lost)
    assert chat(CHAIN, chain_reader, memory_options=options("made-up-rotated"), **played).complete
    written = "".join(path.read_text() for path in tmp_path.rglob("*.json*"))
    assert "made-up" not in written and "4-[key]" not in written and "time_of_the_turn" in written


def test_times_leave_out_the_wait_for_the_model(tmp_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("memenvs.wrappers.text.driver.Driver.clock", lambda self: clock[0])

    class Slow(Summariser):
        def add(self, text):
            clock[0] += 0.25
            super().add(text)

    def model(messages):
        clock[0] += 64
        return "x" * 10

    card = chat(
        CHAIN, model, memory=Slow, out=tmp_path, dials={"max_steps": 2}, episodes=1
    ).scorecard
    assert (card.add_ms, card.search_ms, card.stored_characters) == (250, 0, 20)
