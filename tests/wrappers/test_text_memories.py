import copy
import pickle
import re

import gymnasium as gym
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memenvs.engine.text_space import Prose
from memenvs.wrappers import History, Notebook, PrunableHistory, Scratchpad
from memenvs.wrappers.text.base import MAX_REPLY
from memenvs.wrappers.text.replies import find_move, split_reply

MEMORIES = [History, Scratchpad, Notebook, PrunableHistory]


def maze():
    return gym.make("memenvs/EndlessTMaze-v0", view="text")


class Counter(gym.Env):
    """Says which turn it is, and keeps the moves that reach it."""

    def __init__(self, code=False):
        self.observation_space = self.action_space = Prose(100)
        self.metadata = {"render_modes": [], "action_format": "python" if code else "command"}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.moves = []
        return "turn 0", {"instructions": "Count."}

    def step(self, action):
        self.moves.append(action)
        return f"turn {len(self.moves)}", 0.0, False, False, {}


def after(env, *replies):
    context, info = env.reset(seed=0)
    for reply in replies:
        context, _, _, _, info = env.step(reply)
    return context, info


def latest_sign(context):
    return ["left", *re.findall(r"points (left|right)", context)][-1]


def reading(context):
    now = context.rpartition("## Now")[2]
    return f"<action>{latest_sign(context) if 'junction' in now else 'forward'}</action>"


def noting(context):
    return f"Let me think. <note>points {latest_sign(context)}</note>\n{reading(context)}"


def trailing(context):
    return f"{reading(context)} and to repeat myself, it points {latest_sign(context)}"


def filing(context):
    if "A sign" not in context:
        return f"<noop/>{reading(context)}"
    note = f"points {latest_sign(context)}"
    edit = f'<update id="1">{note}</update>' if "[1]" in context else f"<add>{note}</add>"
    return edit + reading(context)


def pruning(context):
    return f'<prune ids="1-999">points {latest_sign(context)}</prune>{reading(context)}'


def play(env, agent, seed):
    context, info = env.reset(seed=seed)
    sizes = [len(context)]
    while "score" not in info:
        context, _, _, _, info = env.step(agent(context))
        sizes.append(len(context))
        assert context in env.observation_space
    assert info["peak_context_size"] == max(sizes)
    return info


@pytest.mark.parametrize(
    ("wrap", "agent", "most"),
    [
        (History, reading, 3000),
        (lambda env: History(env, turns=10), reading, 600),
        (lambda env: History(env, characters=520), reading, 620),
        (Scratchpad, noting, 100),
        (lambda env: Scratchpad(env, characters=12, tail=True), trailing, 120),
        (lambda env: Notebook(env, entries=1), filing, 100),
        (lambda env: PrunableHistory(env, characters=30), pruning, 120),
    ],
)
def test_an_agent_with_no_state_solves_the_maze(wrap, agent, most):
    env = wrap(maze())
    for seed in range(10):
        info = play(env, agent, seed)
        assert info["is_success"]
        assert info["peak_context_size"] <= most


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: History(env, turns=9),
        Scratchpad,
        Notebook,
        lambda env: PrunableHistory(env, characters=300),
    ],
)
def test_an_agent_that_leaves_its_memory_unused_fails(wrap):
    env = wrap(maze())
    assert sum(play(env, reading, seed)["score"] for seed in range(20)) / 20 < 0.4


def test_history_keeps_moves_but_not_chatter():
    context, info = after(History(Counter(), turns=2), "a", "Secret!\nAction: b", "c")
    assert context == "## Earlier turns\nturn 1\n> b\nturn 2\n> c\n\n## Now\nturn 3"
    assert info["move"] == "c"
    assert after(History(Counter(), turns=0), "a")[0] == "turn 1"


def test_scratchpad_is_rewritten_cut_and_emptied():
    env = Scratchpad(Counter(), characters=4)
    assert after(env, "<note>old</note>", "<note>長い覚え書</note>go")[0] == (
        "## Your note\n長い覚え\n(Your note was cut to 4 characters.)\n\n## Now\nturn 2"
    )
    assert "(empty)" in after(env, "<note>old</note>", "go")[0]
    assert "move\ngo" in after(Scratchpad(Counter(), last_move=True), "go")[0]


def test_tail_carries_raw_text_and_the_first_head():
    env = Scratchpad(Counter(), characters=10, tail=True, head=3)
    context, _ = after(env, "abcdef", "go <think>123456</think>")
    assert "first reply\nabc\n" in context
    assert "last reply\n56</think>\n" in context
    assert env.unwrapped.moves == ["abcdef", "go"]


def test_notebook_operations_and_refusals():
    env = Notebook(Counter(), entries=2)
    _, info = after(env, "<add>a</add><add>b</add><add>c</add>go")
    assert (env.notes, info["memory_errors"]) == ({1: "a", 2: "b"}, 1)
    env.step("<delete>1</delete><update id=2>B</update><ADD>d</ADD>go")
    assert env.notes == {2: "B", 3: "d"}
    context, _, _, _, info = env.step('<delete id="9"/><update id="2"></update><delete id="3"/>go')
    assert (env.notes, info["memory_errors"]) == ({2: "B"}, 2)
    assert "named no entry" in context
    assert env.unwrapped.moves == ["go"] * 3


def test_a_summary_stands_where_the_pruned_turns_stood():
    env = PrunableHistory(Counter())
    context, info = after(env, "a", "b", "c", '<prune ids="1, 3">odd</prune>d')
    assert "[1] Summary: odd\n[2] turn 1\n> b\n[4] turn 3\n> d\n" in context
    assert info["pruned"] == 2
    context, _, _, _, info = env.step('<prune ids="3">x</prune><prune ids="1-2"/>e')
    assert context.startswith("## Earlier turns\n[4]")
    assert info["memory_errors"] == 1


@pytest.mark.parametrize(
    "reply",
    [
        "go left",
        "Hmm.\r\n\r\ngo left\r\n",
        "<action>right</action> no, wait <ACTION> go left </ACTION> there!",
        "<think><action>right</action></think>go left",
        "<action>right</action></think>\ngo left",
        "<action>go left",
        "I choose:\n```\ngo left\n```\nGood luck!",
        "**Action:** go left\nThat should do.",
        "Action:\n`go left`",
        "So the answer is $\\boxed{\\text{go left}}$.\nDone.",
        "The sign said so, hence I will **go left** now.",
    ],
)
def test_the_move_is_found_in_a_chatty_reply(reply):
    assert find_move(reply) == "go left"


def test_a_tool_call_and_unfinished_reasoning():
    call = '{\n "name": "take",\n "arguments": {"action": "`x`"}\n}'
    assert find_move(call) == find_move(f"Sure:\n```json\n{call}\n```") == call
    assert find_move("<think>perhaps\nleft") == ""


def test_a_program_passes_whole_and_a_note_may_hold_code():
    program = 'for i in range(2):\n    print("<note>not one</note>")'
    env = Scratchpad(Counter(code=True))
    note = "```python\nx = 1\n```"
    after(env, f"Plan.\n<note>{note}</note>\n```python\n{program}\n```\nAction: none")
    assert env.note == note
    env.step("if x:\n    y = 2\n")
    assert env.unwrapped.moves == [program, "if x:\n    y = 2"]
    assert "```python" in env.reset()[1]["instructions"]


def test_a_finder_of_ones_own_gets_the_reply_without_tags():
    env = Scratchpad(Counter(), find_move=str.upper)
    assert after(env, "<note>n</note>go")[1]["move"].strip() == "GO"


def test_many_unclosed_tags_are_each_read():
    tags, rest = split_reply("<add>a" * 30_000 + "\ngo", ["add"])
    assert (len(tags), rest.strip()) == (30_000, "go")


@pytest.mark.parametrize("memory", MEMORIES)
def test_instructions_spec_copies_and_refusals(memory):
    env = memory(maze(), characters=300)
    with pytest.raises(gym.error.ResetNeeded):
        env.step("forward")
    instructions = env.reset(seed=1)[1]["instructions"]
    assert instructions.startswith("Pass 5 corridors") and "300" in instructions
    assert (
        after(gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json())), "f")[0]
        == (after(env, "f")[0])
    )
    env.step("<note>n</note><add>a</add>\nforward")
    with pytest.raises(ValueError, match="string"):
        env.step(0)
    twins = [pickle.loads(pickle.dumps(env)), copy.deepcopy(env)]
    expected = env.step("forward")
    assert all(twin.step("forward") == expected for twin in twins)
    assert "not read" in env.step("x" * (MAX_REPLY + 1))[0]
    with pytest.raises(ValueError, match="view='text'"):
        memory(gym.make("CartPole-v1"))
    with pytest.raises(ValueError, match="characters must be"):
        memory(maze(), characters=-1)


PIECES = ["<note>", "</note>", "<add>", "</add>", "<update id=1>", "<delete id=", "<prune ids=1-"]
PIECES += ["</prune>", "<think>", "</think>", "```", "\n", ">", "/>", "1", "é" * 40, "<action>"]


@pytest.mark.parametrize("memory", MEMORIES)
@settings(max_examples=40, deadline=None, database=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), max_size=5), st.booleans())
def test_any_reply_leaves_a_context_that_fits(memory, replies, code):
    env = memory(Counter(code), characters=20)
    context, _ = after(env, *replies)
    assert context in env.observation_space
    assert context.endswith(f"turn {len(replies)}")
