import base64
import html
import json
import socket
import urllib.parse

import pytest

from memenvs.baselines.language import Endpoint
from memenvs.baselines.language.account import Budget
from tests.baselines.language.support import DROP, HANG, TOKENS, Raw, completion

KEY = "made-up-key-0123456789"
PASSING = {
    "HTTP 429": Raw(429, "slow down"),
    "HTTP 503": Raw(503, "<html>overloaded</html>"),
    "cannot reach": DROP,
    "not a chat completion": Raw(200, '{"choices": []}'),
    "was empty": completion(" \n"),
    "used up reply_tokens": completion(None, finish_reason="length", reasoning_content="Hm"),
}


@pytest.mark.parametrize("cause", PASSING)
def test_a_passing_fault_is_retried_and_costs_no_move(server, cause):
    server.first = [PASSING[cause]] * 2
    server.answer = lambda request: "finish"
    report = server.chat()
    assert (report.complete, report.moves, report.invalid_moves) == (True, 1, 0)
    assert server.requests == [server.requests[0]] * 3


@pytest.mark.parametrize("cause", PASSING)
def test_a_lasting_fault_loses_the_episode_and_is_not_scored(server, cause):
    server.first = [PASSING[cause]] * 3
    report = server.chat(episodes=2)
    assert cause in report.errors[0] and "try 3 of 3" in report.errors[0]
    assert list(report.finished) == [1] and report.score == report.finished[1].score
    assert not report.complete and not (server.folder / "result.json").exists()
    assert server.chat(episodes=2).complete


def test_a_silent_server_times_out(server):
    server.answer = lambda request: HANG
    report = server.chat(endpoint={"timeout": 0.1})
    assert report.errors == {0: "no answer within 0.1 seconds (try 3 of 3)"}
    assert report.score is report.score_interval is None


def test_an_endpoint_that_is_down_stops_the_run(server):
    with socket.socket() as deaf:  # ours, and not listening
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        report = server.chat(endpoint={"base_url": url, "timeout": 0.2}, episodes=50)
    assert len(report.errors) == 8 and "in a row" in report.stop_reason


def test_waits_double_and_follow_the_server_up_to_a_minute(server, monkeypatch):
    waits = []
    monkeypatch.setattr(Budget, "pause", lambda self, seconds: waits.append(seconds))
    server.first = [Raw(429, "", (("retry-after", asked),)) for asked in ("x", "0", "30", "9999")]
    assert server.chat(endpoint={"retries": 4, "retry_wait": 1}).complete
    assert 1 <= waits[0] <= 1.5 and 2 <= waits[1] <= 3 and waits[2:] == [30, 60]


@pytest.mark.parametrize(
    ("answer", "hint"),
    [
        (Raw(401), "no key was sent"),
        (Raw(404), "check the model"),
        (Raw(429, "insufficient_quota"), "insufficient_quota"),
    ],
)
def test_a_wrong_key_model_or_account_stops_at_once(server, answer, hint):
    server.answer = lambda request: answer
    assert hint in server.chat(episodes=5).stop_reason and len(server.requests) == 1


def test_a_context_that_is_too_long_is_not_sent_again(server):
    server.first = [Raw(400, "context length exceeded")]
    report = server.chat(episodes=2)
    assert report.errors == {0: "HTTP 400: context length exceeded"} and 1 in report.finished


def test_the_other_name_of_the_reply_limit(server):
    server.first = [Raw(400, "use max_completion_tokens instead")]
    assert server.chat(endpoint={"reply_tokens": 77, "retries": 0}).complete
    assert server.requests[0]["max_tokens"] == server.requests[-1]["max_completion_tokens"] == 77


def test_empty_replies_are_paid_for_and_missing_counts_are_estimated(server):
    server.first = [completion(""), completion("finish", usage=False)]
    report = server.chat()
    sent = sum(len(message["content"]) for message in server.requests[0]["messages"])
    assert report.tokens_estimated and report.peak_tokens == pytest.approx(sent / 4, abs=3)
    assert report.total_tokens == TOKENS + report.peak_tokens


def test_native_tool_calls_and_content_parts_are_read(server):
    call = {"function": {"name": "inspect", "arguments": '{"item_id": "item_4"}'}}
    parts = [{"type": "text", "text": "finish \ud800"}]
    server.first = [completion(None, tool_calls=[call]), completion(parts)]
    assert server.chat().invalid_moves == 0
    assert server.records()[2]["context"].startswith("item_4 has class")


def test_the_key_is_sent_and_written_nowhere_even_if_echoed(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    echo = completion(f"{KEY} finish", reasoning_content=KEY)
    server.first = [echo, Raw(400, KEY), Raw(200, KEY), Raw(401, f"bad key {KEY}")]
    report = server.chat(endpoint={"api_key_env": "MY_KEY"}, episodes=3)
    assert server.requests[0]["key"] == f"Bearer {KEY}"
    written = "".join(path.read_text() for path in server.folder.rglob("*.json*"))
    assert "[key]" in written and KEY not in written + repr(report)


@pytest.mark.parametrize(
    "spell",
    [
        lambda key: key.replace("/", "\\/").replace("=", "\\u003d"),
        lambda key: json.dumps(json.dumps("".join(f"\\u{ord(c):04X}" for c in key))),
        lambda key: urllib.parse.quote(urllib.parse.quote(key, safe="")),
        lambda key: html.escape(key).replace("/", "&#x2F;"),
        lambda key: base64.b64encode(f"Bearer {key}".encode()).decode(),
        lambda key: key[:-3].upper(),
    ],
)
def test_the_key_is_hidden_however_it_is_spelt(server, monkeypatch, spell):
    monkeypatch.setenv("MY_KEY", key := "Zm9v/AbCd&Ef01/2345=6789/xy==")
    server.first = [f"{spell(key)} finish", Raw(401, f"bad key {spell(key)}.")]
    report = server.chat(endpoint={"api_key_env": "MY_KEY"}, episodes=2)
    for said in (report.errors[1], server.records()[1]["reply"]):
        assert "[key]" in said and spell(key)[12:22] not in said


def test_a_short_key_is_hidden_in_errors_and_never_spoils_a_move(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "finish")
    server.first = ["finish", Raw(401, "bad key finish")]
    report = server.chat(endpoint={"api_key_env": "MY_KEY"}, episodes=2)
    assert report.finished[0].length == 1 and "bad key [key]" in report.errors[1]


@pytest.mark.parametrize("own", [None, "MY_KEY"])
def test_what_is_meant_for_openai_reaches_no_other_server(server, monkeypatch, own):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: for-openai\nAuthorization: for-openai")
    monkeypatch.setenv("MY_KEY", KEY)
    server.chat(endpoint={"api_key_env": own})
    assert "for-openai" not in str(server.requests)
    assert server.requests[0]["key"] == f"Bearer {KEY if own else 'none'}"


def test_the_usual_key_goes_to_the_server_that_the_usual_variable_names(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.chat()
    assert server.requests[0]["key"] == f"Bearer {KEY}"


def test_a_key_given_in_place_of_its_variable_is_not_repeated(server):
    with pytest.raises(ValueError, match="environment variable") as caught:
        server.chat(endpoint={"api_key_env": KEY})
    assert KEY not in str(caught.value) and not server.requests


def test_the_url_may_be_the_whole_route(server):
    server.chat(endpoint={"base_url": f"{server.url}/chat/completions/"})
    assert server.requests[0]["path"] == "/v1/chat/completions"
    assert server.url not in json.dumps(json.loads((server.folder / "chat.json").read_text()))


@pytest.mark.parametrize(
    "wrong",
    [
        {"base_url": ""},
        {"base_url": "127.0.0.1/v1"},
        {"base_url": f"http://me:{KEY}@127.0.0.1/v1"},
        {"base_url": "http://127.0.0.1:port/v1"},
        {"model": " "},
        {"retries": 1.5},
        {"timeout": float("nan")},
    ],
)
def test_a_wrong_setting_is_named(server, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))) as caught:
        Endpoint(**{"model": "tiny", "base_url": server.url} | wrong)
    assert KEY not in str(caught.value)
