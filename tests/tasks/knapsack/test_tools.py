import json

import pytest

from tests.tasks.knapsack.support import last_step, started

ARGUMENTS = {"item_id": "item_2"}
FUNCTION = {"name": "inspect", "arguments": json.dumps(ARGUMENTS)}


@pytest.mark.parametrize(
    "call",
    [
        "Inspect ITEM_2.",
        "inspect item 2",
        'inspect("item_2")',
        "inspect(item_id='item_2')",
        json.dumps({"name": "inspect", "arguments": ARGUMENTS}),
        json.dumps({"name": "inspect", "arguments": {"item_id": 2}}),
        json.dumps({"type": "tool_use", "name": "inspect", "input": ARGUMENTS}),
        json.dumps([{"id": "call_1", "type": "function", "function": FUNCTION}]),
        f"<tool_call>\n{json.dumps(FUNCTION)}\n</tool_call>",
        f"\ufeff```json\r\n{json.dumps(FUNCTION)}\r\n```\r\n",
    ],
)
def test_ways_to_write_a_call(call):
    assert started()[0].step(call)[0].startswith("item_2 has class B")


@pytest.mark.parametrize(
    ("call", "reply"),
    [
        ("dance", "not a command"),
        ("take", "needs the item_id"),
        ("take item_999", "needs the item_id"),
        ('{"name": "inspect"', "not valid JSON"),
        ("[" * 150, "not valid JSON"),
        ('{"arguments": {}}', '"name"'),
        ('{"name": "steal"}', "no such tool"),
        ('{"name": "finish", "arguments": {"item_id": "item_1"}}', "takes no argument"),
        ('{"name": "inspect", "arguments": {"id": "item_1"}}', '"item_id"'),
        ('[{"name": "finish"}, {"name": "finish"}]', "one tool call at a time"),
    ],
)
def test_a_faulty_call_gets_a_reply_and_costs_nothing(call, reply):
    text, reward, terminated, _, _ = started()[0].step(call)
    assert reply in text and text.endswith("Inspections left: 5.")
    assert (reward, terminated) == (0, False)


@pytest.mark.parametrize(("rules", "extra"), [("paper", set()), ("strict", {"reveal_classes"})])
def test_a_call_made_from_each_schema_is_understood(rules, extra):
    schemas = json.loads(json.dumps(started(rules=rules)[2]["tools"]))
    replies = {}
    for schema in schemas:
        function = schema["function"]
        assert schema["type"] == "function" and function["parameters"]["type"] == "object"
        arguments = dict.fromkeys(function["parameters"]["required"], "item_2")
        env, *_ = started(rules=rules)
        env.step("inspect 2")
        call = json.dumps({"name": function["name"], "arguments": arguments})
        replies[function["name"]] = env.step(call)[0]
    assert replies.keys() == {"list_items", "inspect", "take_item", "finish"} | extra
    for name, reply in replies.items():
        command = name.replace("_item", " 2") if name == "take_item" else name
        command += " 2" * (name == "inspect")
        assert reply == last_step(f"inspect 2, {command}", rules=rules)[0] and "\n" not in reply
