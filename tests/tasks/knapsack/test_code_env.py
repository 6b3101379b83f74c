import copy
import json
import os
import pickle
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env

import memenvs
from memenvs.tasks.knapsack import PersistentAgent, StatelessAgent
from tests.tasks.knapsack.support import record

ID = "memenvs/OpaqueKnapsackCode-v0"


@pytest.fixture
def start():
    made = []

    def start(**dials):
        made.append(gym.make(ID, **dials).unwrapped)
        made[-1].reset(seed=0, options={"task": record()})
        return made[-1]

    yield start
    for env in made:
        env.close()


def run(env, code):
    """A turn's feedback, state header and info, as one dictionary."""
    observation, *_, info = env.step(code)
    assert env.observation_space.contains(observation)
    message = json.loads(observation)
    return message["observation"] | message["runtime_state"] | info


def test_it_is_listed_only_on_request():
    assert memenvs.ids("code") == [ID] and ID not in memenvs.ids() + memenvs.ids("knapsack")


def test_it_passes_gymnasiums_checker(start):
    check_env(start(), skip_render_check=True)


def test_one_episode_step_by_step(start):
    env = start()
    first, _ = env.reset(options={"task": record()})
    assert json.loads(first) == {
        "task": {"rules": "paper", "capacity": 10, "inspect_budget": 5}
        | {"classes": ["A", "B", "C"], "calls_per_turn": 25},
        "runtime_state": {"runtime": "persistent", "active_globals": [], "last_step_globals": []},
    }
    blocks = [
        "ids = json.loads(list_items())\nprint(inspect(ids[2]))",
        "take_item(ids[2])\ntake_item(ids[1])",
        "finish()\ntake_item(item_id=ids[3])",  # finishing waits for the end of the block
    ]
    assert run(env, blocks[0])["output"] == '{"class":"B","value":50,"weight":5}\n'
    observation, reward, terminated, _, _ = env.step(blocks[1])
    error = json.loads(observation)["observation"]["error"]
    assert error.endswith("ToolRuntimeException: class C is not allowed")
    assert (reward, terminated) == (50 / 90, False)
    _, reward, terminated, truncated, info = env.step(blocks[2])
    assert (reward, terminated, truncated) == (40 / 90, True, False)
    expected = {"score": 1, "is_success": True, "turns": 3, "tool_calls": 6, "inspected_count": 1}
    expected |= {"characters_written": len("".join(blocks)), "missing_variable_errors": 0}
    assert expected.items() <= info.items()
    with pytest.raises(gym.error.ResetNeeded):
        env.step("pass")


def test_variables_survive_a_turn_and_an_error_but_not_a_reset(start):
    env = start()
    assert run(env, "b = 1\ndef a(): return b\n1 / 0")["active_globals"] == ["a", "b"]
    assert run(env, "print(a())")["output"] == "1\n"
    env.reset()
    assert run(env, "print(b)")["missing_variable_errors"] == 1


def test_a_stateless_runtime_forgets_variables_but_not_the_knapsack(start):
    env = start(runtime="stateless")
    header = {"runtime": "reset", "active_globals": [], "last_step_globals": ["kept"]}
    assert header.items() <= run(env, "kept = 1\ntake_item('item_2')").items()
    assert run(env, "print(kept)")["missing_variable_errors"] == 1
    assert "already taken" in run(env, "take_item('item_2')")["error"]


def test_the_26th_call_of_a_turn_is_refused(start):
    env = start()
    turn = run(env, "for call in range(1, 99):\n    inspect('item_0')\n    print(call)")
    assert turn["output"].endswith("\n25\n") and "limit exceeded" in turn["error"]
    assert run(env, "list_items()")["tool_calls"] == 26


@pytest.mark.parametrize(("last", "ending"), [("pass", (False, True)), ("finish()", (True, False))])
def test_the_40th_turn_is_the_last(start, last, ending):
    env = start()
    for code in ["take_item('item_2')", *["pass"] * 38]:
        assert "score" not in run(env, code)
    *_, terminated, truncated, info = env.step(last)
    assert (terminated, truncated) == ending and info["score"] == 50 / 90


def test_refusals_can_be_caught_by_their_published_names(start):
    catching = "try:\n    {}\nexcept {} as error:\n    print(error)"
    env = start()
    unknown = run(env, catching.format("inspect('x')", "ToolRuntimeException"))
    wrong = run(env, catching.format("inspect(3)", "ToolInvocationException"))
    assert "unknown item id" in unknown["output"] and "one string" in wrong["output"]


def test_a_strict_refusal_ends_the_episode_even_if_caught(start):
    code = "inspect('item_2')\ntry:\n    take_item('item_3')\nexcept Exception:\n    pass\n"
    turn = run(start(rules="strict"), f"print(reveal_classes())\n{code}take_item('item_2')")
    assert (turn["output"], turn["score"]) == ('["A", "B"]\n', 0)
    assert "the episode is over" in turn["error"]


@pytest.mark.parametrize(
    ("reply", "output", "error_type"),
    [
        ("So:\r\n```python\r\nprint(1)\r\n```\r\n```python\r\nprint(2)\r\n```", "1\n", ""),
        ("  print('é')", "é\n", ""),
        ("I would rather talk.", "", "SyntaxError"),
        ("", "", "SyntaxError"),
        ("print(1)\n" * 6000, "", "SyntaxError"),
    ],
    ids=["first block", "indented", "prose", "empty", "too long"],
)
def test_what_counts_as_the_block(start, reply, output, error_type):
    turn = run(start(), reply)
    assert (turn["output"], turn["error_type"]) == (output, error_type)


@pytest.mark.parametrize(
    ("code", "seconds", "message"),
    [
        ("while True: pass", 0.2, "more than 0.2 seconds"),
        ("while True:\n    try: sum(range(99))\n    except Exception: pass", 0.2, "0.2 seconds"),
        ("big = 'x' * 10**10", 60, "more than 64 MiB"),
        ("big = []\nwhile True: big.append('x' * 10**6)", 60, "more than 64 MiB"),
        ("while True: print('x' * 999)", 60, "printed more than 16,000 characters"),
        ("print('x' * 20_000)\nfinish()", 60, "printed more than 16,000 characters"),
        ("while True:\n    try: list_items()\n    except Exception: pass", 60, "kept making calls"),
    ],
)
def test_a_runaway_block_loses_its_turn_and_the_episode_goes_on(start, code, seconds, message):
    env = start(turn_seconds=seconds)
    run(env, "kept = 1")
    turn = run(env, f"kept = 2\ntake_item('item_2')\n{code}")
    assert message in turn["error"] and "score" not in turn
    turn = run(env, "print(kept)\nfinish()")
    assert (turn["output"], turn["score"]) == ("1\n", 50 / 90)


def test_code_reaches_no_file_module_or_hidden_item(start, tmp_path, monkeypatch):
    monkeypatch.setenv("KNAPSACK_CANARY", "canary")
    path = tmp_path / "note.txt"
    path.write_text("canary")
    env = start()
    for code in [
        f"print(open({str(path)!r}).read())",
        f"from pathlib import Path\nPath({str(path)!r}).write_text('changed')",
        "import os\nprint(os.environ['KNAPSACK_CANARY'])",
        "import socket",
        "import subprocess",
        "import memenvs",
        "print(inspect.__closure__)",
        "print(inspect.__globals__)",
    ]:
        turn = run(env, code)
        assert turn["error"] and not turn["output"], code
    assert path.read_text() == "canary"


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_has_the_variables_and_a_knapsack_of_its_own(start, clone):
    env = start()
    run(env, "import random\nname = 'item_2'")
    code = "take_item(name)\nprint(random.random())"
    with clone(env) as twin:
        turn = run(twin, code)
    assert turn["success"] and turn == run(env, code)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_close_leaves_no_worker(start):
    def children():
        found = set()
        for path in Path("/proc").glob("[0-9]*/stat"):
            try:
                if int(path.read_text().rpartition(")")[2].split()[1]) == os.getpid():
                    found.add(path.parent.name)
            except OSError:  # it has just ended
                continue
        return found

    before = children()
    env = start(turn_seconds=0.1)
    run(env, "while True: pass")
    run(env, "pass")
    assert len(children() - before) == 1
    env.close()
    assert not children() - before


def episode(env, agent, seed):
    observation, info = env.reset(seed=seed)
    while "score" not in info:
        observation, *_, info = env.step(agent.act(observation))
    return info


@pytest.mark.parametrize("rules", ["paper", "strict"])
def test_the_scripted_agents_in_both_runtimes(start, rules):
    persistent, stateless = (start(rules=rules, runtime=r) for r in ("persistent", "stateless"))
    infos = [
        [episode(env, agent(), seed) for seed in range(4)]
        for agent in (PersistentAgent, StatelessAgent)
        for env in (persistent, stateless)
    ]
    assert sum(info["score"] for info in infos[0]) / 4 > 0.75
    for matched, stranded, wasteful, rebuilding in zip(*infos, strict=True):
        assert matched["score"] == wasteful["score"] == rebuilding["score"]
        assert matched["missing_variable_errors"] == rebuilding["missing_variable_errors"] == 0
        if matched["turns"] > 1:
            assert stranded["missing_variable_errors"] == 39
            assert wasteful["characters_written"] > 1.9 * matched["characters_written"]
    assert any(info["turns"] > 1 for info in infos[0])


@pytest.mark.parametrize(
    ("dials", "cause"),
    [
        ({"runtime": "reset"}, "runtime"),
        ({"max_turn": 3}, "did you mean 'max_turns'"),
        ({"max_steps": 3}, "max_turns"),
        ({"view": "pixels"}, "only the view 'text'"),
        ({"late_capacity": True}, "takes neither late_capacity"),
    ],
)
def test_a_wrong_dial_is_named(dials, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(ID, **dials)


def test_frames_show_the_turn(start):
    words, picture = start(render_mode="ansi"), start(render_mode="rgb_array")
    before = picture.render()
    for env in (words, picture):
        env.step("take_item('item_2')  # \x1b[2J")
    assert "value 50 of 90" in words.render() and "\x1b" not in words.render()
    assert (picture.render() != before).any()
