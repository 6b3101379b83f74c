import pytest

from memenvs.baselines.language.game import Game
from tests.baselines.language.support import ID


def step(reply):
    game = Game(ID, {}, "none", {})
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
    ],
    ids=lambda reply: reply[:20],
)
def test_no_move_is_made_up(reply):
    observation, invalid = step(reply)
    assert "There are 12 items" in observation and invalid
