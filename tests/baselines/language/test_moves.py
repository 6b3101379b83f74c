import gymnasium as gym
import pytest

from memenvs.baselines.language.game import ChatGame
from memenvs.wrappers import History
from tests.baselines.language.support import ID


def step(reply):
    game = ChatGame(ID, {}, "none", {})
    game.env.reset(seed=0)
    observation, *_, info = game.env.step(reply)
    return observation, game.was_invalid(info)


@pytest.mark.parametrize(
    "reply",
    [
        "inspect item_3",
        "Sure! Here is my move:\r\n\r\n<ACTION> Inspect item_3 </ACTION>\r\nHope that helps.",
        "<think>Maybe <action>finish</action>? No.</think>inspect item_3",
        "I could finish.</think>\nAction: inspect item_3",
        "**Action:** `inspect item_3`",
        "The answer is \\boxed{inspect item_3}",
        "```\ninspect item_3\n```",
        'Calling {"name": "inspect", "arguments": {"item_id": "item_3"}} to learn more.',
        "I could take item_1, but first I'll inspect item_3.",
        "I will inspect item_3 before I take item_3. Once that is done, we will see.",
        "Let's inspect item_3, and not finish.",
    ],
)
def test_the_move_is_found(reply):
    observation, invalid = step(reply)
    assert observation.startswith("item_3 has class") and not invalid


@pytest.mark.parametrize(
    "reply",
    [
        "I am done thinking.",
        "I won't take item_3.",
        "<think>I should inspect item_3",
        "I could inspect item_3. <action>dance</action>",
        "{" * 5000,
        "<action>inspect item_1 then inspect item_3</action>",
        "<action>dance and inspect item_3</action>",
        "<action>inspect item_1\ninspect item_3</action>",
        "I will inspect item_1, then inspect item_3.",
    ],
    ids=lambda reply: reply[:20],
)
def test_no_move_is_made_up(reply):
    observation, invalid = step(reply)
    assert "There are 12 items" in observation and invalid


@pytest.mark.parametrize(
    "reply",
    [
        "I will inspect item_3.",
        "inspect item_3\nThat should tell us its class.",
        "Action: inspect item_3 because it is unseen",
        'Calling {"name": "inspect", "arguments": {"item_id": "item_3"}} to learn more.',
    ],
)
def test_a_bare_wrapper_makes_the_runners_move(reply):
    env = History(gym.make(ID, view="text"), turns=0)
    env.reset(seed=0)
    assert env.step(reply)[0] == step(reply)[0]


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        ("put candle back on birch bench", "You put the candle on"),
        ("put back the candle on the birch bench", "You put the candle on"),
        ("I will put the candle away on the birch bench now.", "You put the candle on"),
        ("put the candle down on the birch bench", "You put the candle on"),
        ("put the candle back down", "You drop the candle"),
        ("Put candle on birch bench. I now wait.", "You put the candle on"),
    ],
)
def test_words_that_change_nothing_are_passed_over(reply, result):
    env = History(gym.make("memenvs/Cleaning-Easy-v0"), turns=0)
    env.reset(seed=0)
    env.step("take candle")
    assert env.step(reply)[0].startswith(result)


def test_the_code_environment_runs_the_first_block_under_any_wrapper():
    with History(gym.make("memenvs/OpaqueKnapsackCode-v0")) as env:
        env.reset(seed=0)
        assert env.step("```python\nx = 1\n```\nLater:\n```python\ny\n```")[-1]["move"] == "x = 1"
        assert env.step("<action>x = 2</action>")[-1]["move"] == "x = 2"


def test_a_lifelong_suite_reads_replies_by_its_current_task():
    env = History(gym.make("memenvs/LifelongGoal-v0", view="text"), turns=1)
    env.reset(seed=0)
    assert "> north\n" in env.step("I think that I will go north, and see.")[0]
    assert "SECRET" not in env.step("<action>SECRET</action>")[0]
