"""What real servers do differently, and must never slip unseen into a score."""

import email.utils
import json
import time

import pytest

from memenvs.baselines.language.account import Budget
from tests.baselines.language.readers import CHAIN
from tests.baselines.language.support import TOKENS, Raw, completion


def counted(text, **usage):
    body = json.loads(completion(text).body)
    body["usage"] |= usage
    return Raw(200, json.dumps(body))


def size(request):
    return sum(len(message["content"]) for message in request["messages"])


@pytest.mark.parametrize("reason", ["length", "content_filter", "abort", "repetition", "unheard"])
def test_a_cut_reply_is_paid_for_reported_and_never_played(server, reason):
    server.first = [completion("I could take item_3 now, but", finish_reason=reason), "finish"]
    report = server.chat()
    assert [record.get("move") for record in server.records()[1:3]] == [None, "finish"]
    assert report.total_tokens == 2 * TOKENS and "cut off" in report.warnings[0]


@pytest.mark.parametrize(
    "usage",
    [
        {"total_tokens": 2110, "completion_tokens_details": {"reasoning_tokens": 2000}},
        {"completion_tokens_details": {"reasoning_tokens": 2000}},
        {"completion_tokens": 2010, "completion_tokens_details": {"reasoning_tokens": 2000}},
        {"total_tokens": 2110, "prompt_tokens_details": {"cached_tokens": 64}},
    ],
)
def test_reasoning_is_counted_once_wherever_the_server_puts_it(server, usage):
    server.answer = lambda request: counted("list items", **usage)
    assert server.chat(token_cap=4000).total_tokens == 2 * 2110


@pytest.mark.parametrize(
    ("count", "shortened"),
    [
        (lambda tokens: tokens, False),
        (lambda tokens: min(tokens, 520), True),  # the oldest text goes
        (lambda tokens: tokens if tokens < 520 else 260, True),  # half the window is kept
    ],
)
def test_a_prompt_that_the_server_shortens_is_reported(server, count, shortened, caplog):
    server.answer = lambda request: counted("list items", prompt_tokens=count(size(request) // 4))
    report = server.chat(memory="full", dials={"max_steps": 22})
    result = json.loads((server.folder / "result.json").read_text())
    assert size(server.requests[-1]) < 6 * 520  # so only its growth gives the first away
    assert bool(report.warnings) == ("shortened" in result.get("name", "")) == shortened
    assert caplog.text.count("shortened by the server") == shortened


@pytest.mark.parametrize(("ceiling", "shortened"), [(512, True), (10**6, False)])
def test_a_shortened_window_is_reported_though_it_does_not_grow(server, ceiling, shortened):
    def answer(request):
        move = f"inspect item_{len(server.requests) % 3}"
        return counted(move, prompt_tokens=min(ceiling, size(request) // 4))

    server.answer = answer
    settings = {
        "memory_options": {"characters": 1200},
        "dials": {"rules": "paper", "max_steps": 30},
    }
    assert bool(server.chat(memory="window", **settings).warnings) == shortened
    assert max(map(size, server.requests)) < 4 * 512 + 300


@pytest.mark.parametrize(
    "wording",
    [
        "This model's maximum context length is 4096 tokens. You asked for 4096 in the completion.",
        "'max_tokens' or 'max_completion_tokens' is too large: 4096.",
        "`inputs` tokens + `max_new_tokens` must be <= 4096.",
        "max_tokens=4096 cannot be greater than max_model_len=max_total_tokens=2048.",
        "Requested token count exceeds the model's maximum context length. You requested a total "
        "of 4,396 tokens",
        "Range of max_tokens should be [1, 2000]",
        "La longitud total (4396) supera 2048",
    ],
)
def test_the_reply_limit_gives_way_to_a_small_context(server, wording):
    usual = server.answer
    server.answer = lambda r: Raw(400, wording) if r["max_tokens"] > 1500 else usual(r)
    report = server.chat()
    assert report.complete and "lower --reply-tokens" in report.warnings[0]
    assert server.requests[-1]["max_tokens"] == 1024
    server.answer = lambda request: Raw(400, wording)
    assert "--reply-tokens" in server.chat(episodes=2).errors[1]


def test_a_request_above_the_allowance_shrinks_and_one_within_it_waits(server):
    def answer(request):
        said = f"on tokens per min (TPM): Limit 3,000, Requested {200 + request['max_tokens']}."
        return Raw(429, said) if request["max_tokens"] > 2800 else "finish"

    server.first, server.answer = [Raw(429, "Limit 9000, Used 8000, Requested 4296.")], answer
    assert server.chat().complete
    assert [request["max_tokens"] for request in server.requests] == [4096, 4096, 2048]


def test_a_refusal_that_no_lower_limit_cures_leaves_the_limit_alone(server):
    error = {"message": "request (5000 tokens) exceeds the available context size (4096 tokens)"}
    server.first = [Raw(400, json.dumps({"error": error}))] * 9
    report = server.chat(episodes=2)
    assert "smaller memory" in report.errors[0] and 1 in report.finished
    assert server.requests[9]["max_tokens"] == 4096 and not report.warnings


@pytest.mark.parametrize(
    "error", [{"code": 402, "message": "no credit"}, {"type": "insufficient_quota"}]
)
def test_an_error_under_status_200_is_an_error(server, error):
    server.answer = lambda request: Raw(200, json.dumps({"error": error}))
    assert server.chat(episodes=3).stop_reason.startswith("HTTP") and len(server.requests) == 1


def test_a_models_refusal_is_named_and_paid_for_once(server):
    server.answer = lambda request: completion(None, refusal="I cannot help with that.")
    report = server.chat()
    assert "refused: 'I cannot help" in report.errors[0] and report.total_tokens == TOKENS


@pytest.mark.parametrize("status", [400, 500])
def test_a_server_with_no_system_role_gets_one_message(server, status):
    server.first = [Raw(status, "System role not supported"), "finish"]
    assert "no system message" in server.chat(endpoint={"retries": 0}).warnings[0]
    (system, user), (merged,) = (request["messages"] for request in server.requests)
    assert merged == {"role": "user", "content": f"{system['content']}\n\n{user['content']}"}


def test_every_way_to_ask_for_a_wait_or_no_retry(server, monkeypatch):
    waits = []
    monkeypatch.setattr(Budget, "pause", lambda self, seconds: waits.append(seconds))
    date = email.utils.formatdate(time.time() + 10**6, usegmt=True)
    asked = [("retry-after-ms", "2500"), ("retry-after", "0.5"), ("retry-after", date)]
    server.first = [Raw(429, "", (header,)) for header in asked]
    server.first += [Raw(503, "gone", (("x-should-retry", "false"),))]
    assert server.chat(endpoint={"retries": 9}).errors == {0: "HTTP 503: gone"}
    assert waits == [2.5, 0.5, 60]


def call(name, **arguments):
    return {"function": {"name": name, "arguments": json.dumps(arguments)}}


def test_extra_tool_calls_are_recorded_and_reported(server):
    calls = [call("inspect", item_id=f"item_{item}") for item in (1, 2, 3)]
    server.first = [completion(None, tool_calls=calls), "finish"]
    assert "2 extra tool calls" in server.chat().warnings[0]
    assert len(server.records()[1]["tool_calls"]) == 3


def test_a_tasks_own_tools_carry_the_move_and_the_note(server):
    first = call("inspect", item_id="item_4", memory="NOTED")
    server.first = [Raw(400, "unknown: parallel_tool_calls"), completion(None, tool_calls=[first])]
    server.answer = lambda request: "finish"
    report = server.chat(memory="scratchpad", moves="tools")
    refused, sent, following = server.requests
    assert refused["parallel_tool_calls"] is False and "parallel_tool_calls" not in sent
    assert "take_item" in str(sent["tools"]) and "<action>" not in str(sent["messages"])
    assert "NOTED\n\n## Now\nitem_4 has class" in following["messages"][1]["content"]
    assert report.label == "tiny (scratchpad, tools)" and "not in the form" in report.warnings[0]


def test_any_task_has_a_tool_for_its_commands(server):
    server.answer = lambda request: completion(None, tool_calls=[call("move", command="one")])
    report = server.chat(CHAIN, moves="tools", merge_idle=True)
    assert (report.moves, report.invalid_moves, report.warnings) == (1, 0, [])
    assert server.records()[1]["move"] == "one"


def test_a_choice_lists_the_commands_of_the_turn_that_is_shown(server):
    def answer(request):
        fields = request["response_format"]["json_schema"]["schema"]["properties"]
        offered.append(fields["action"]["enum"])
        return json.dumps({"memory": "NOTED", "action": offered[-1][-1]})

    offered, server.answer = [], answer
    report = server.chat(CHAIN, memory="scratchpad", moves="choice", merge_idle=True)
    assert offered == [["wait"], ["zero", "one"]] and not report.warnings
    assert server.records()[2]["context"].startswith("## Your note\nNOTED\n")
    assert report.configuration.agent == "tiny (scratchpad, idle merged, choice)"
    with pytest.raises(ValueError, match="its moves is 'choice', and here not set"):
        server.chat(CHAIN, memory="scratchpad", merge_idle=True)
