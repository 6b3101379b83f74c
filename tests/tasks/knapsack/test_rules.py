import copy

import gymnasium as gym
import pytest

import memenvs
from memenvs.tasks.knapsack.controls import Shortlist
from tests.contract.support import plain
from tests.tasks.knapsack.support import ID, ITEMS, last_step, record, started

LADDER = "memenvs/OpaqueKnapsack-Ladder-v0"
SPEND_ALL = "reveal, inspect 0, inspect 1, inspect 2, inspect 3"


def test_one_episode_step_by_step():
    env, text, _ = started()
    assert text == "There are 5 items, item_0 to item_4. The capacity is 10. Inspections left: 5."
    steps = [
        ("reveal classes", "Allowed classes: A and B.", 4, 0),
        ("inspect item_0", "item_0 has class A, value 60 and weight 8.", 3, 0),
        ("list items", "There are 5 items, item_0 to item_4.", 3, 0),
        ("inspect item_2", "item_2 has class B, value 50 and weight 5.", 2, 0),
        ("inspect item_2", "item_2 has class B, value 50 and weight 5.", 1, 0),
        ("inspect item_3", "item_3 has class A, value 40 and weight 5.", 0, 0),
        ("inspect item_4", "You have no inspection left for item_4.", 0, 0),
        ("take item_2", "You took item_2.", 0, 50 / 90),
        ("take item_3", "You took item_3.", 0, 40 / 90),
    ]
    for command, sentence, budget, reward in steps:
        text = f"{sentence} Inspections left: {budget}."
        assert env.step(command)[:4] == (text, pytest.approx(reward), False, False)
    _, reward, terminated, truncated, info = env.step("finish")
    assert (reward, terminated, truncated) == (0, True, False)
    assert (info["score"], info["is_success"]) == (1.0, True)


@pytest.mark.parametrize(
    ("command", "reply"),
    [
        ("take 2", "already taken"),
        ("take 4", "not inspected"),
        ("take 1", "class C is not allowed"),
        ("take 0", "it weighs 8, you carry 5, and the capacity is 10"),
        ("take 7", "no such item"),
        ("inspect 4", "cannot inspect after taking"),
        ("reveal", "cannot inspect after taking"),
    ],
)
def test_a_strict_refusal_ends_the_episode_with_what_is_held(command, reply):
    text, _, terminated, _, info = last_step(f"inspect 0, inspect 1, inspect 2, take 2, {command}")
    assert reply in text and terminated
    assert (info["score"], info["is_success"]) == (50 / 90, False)


@pytest.mark.parametrize(
    ("commands", "budget", "success"),
    [
        (f"{SPEND_ALL}, take 2, take 3", 5, True),
        (f"{SPEND_ALL}, take 2, take 3", 6, False),  # an inspection is left, and an item unseen
        (f"{SPEND_ALL}, inspect 4, take 2, take 3", 9, True),
        (f"{SPEND_ALL}, take 0", 5, False),
        ("inspect 0, inspect 2, take 0", 2, True),  # the best of what was seen, not the optimum
        ("inspect 1", 1, False),  # nothing could be taken, but the value must be positive
    ],
)
def test_strict_success(commands, budget, success):
    assert last_step(f"{commands}, finish", record(budget=budget))[4]["is_success"] is success


def test_the_published_rules_forgive():
    env, text, _ = started(record(budget=1), rules="paper")
    assert "The classes that occur are A, B and C." in text
    steps = [
        ("reveal", "no such tool"),
        ("take 1", "class C is not allowed"),
        ("take 2", "You took"),  # unseen
        ("take 2", "already taken"),
        ("inspect 0", "value 60 and weight 8. Inspections left: 0"),
        ("inspect 0", "value 60"),  # free, even with no budget
        ("inspect 3", "no inspection left"),
        ("take 0", "it weighs 8"),
        ("take 3", "You took"),
    ]
    for command, reply in steps:
        text, _, terminated, _, _ = env.step(command)
        assert reply in text and not terminated
    assert env.step("finish")[4]["is_success"]


def test_a_find_pays_once_on_the_next_call_and_leaves_the_score_alone():
    env, *_ = started(record(budget=9), find_reward=0.5)
    commands = "inspect 0, reveal, inspect 1, inspect 2, inspect 2, inspect 0, finish"
    steps = [env.step(command) for command in commands.split(", ")]
    assert [step[1] for step in steps] == [0, 0, 0, 0, 0.5 * 50 / 100, 0, 0]
    assert steps[-1][4]["score"] == 0


@pytest.mark.parametrize("view", ["array", "text"])
def test_nothing_shows_but_the_last_result_and_the_budget(view):
    changed = [("C", 2, 7), *ITEMS[1:4], ("A", 1, 100)]
    seen = []
    for task in (record(), record(changed, allowed="BC")):
        env, *first = started(task, view)
        moves = [0, 2] if view == "array" else ["inspect 0", "inspect 2"]
        seen.append([plain(first), *(plain(env.step(move)) for move in moves)])
    assert [one == other for one, other in zip(*seen, strict=True)] == [True, False, True]


def test_a_copy_goes_on_with_the_task_from_the_file():
    env, *_ = started()
    env.step("inspect 2")
    assert copy.deepcopy(env).step("take 2")[1] == 50 / 90


def test_taking_blindly_does_well_under_the_published_rules_alone():
    assert 0.65 < memenvs.certify(ID, episodes=100, rules="paper").controls["blind"] < 0.76
    assert memenvs.certify(ID, episodes=10).controls["blind"] == 0


@pytest.mark.parametrize(
    ("dials", "cause"),
    [
        ({"classes": 2}, r"allowed_classes must be at most classes \(2\)"),
        ({"allowed_items": 26}, r"allowed_items must be at most min_items \(25\)"),
        ({"allowed_items": 9, "classes": 3}, "a class must be forbidden"),
    ],
)
def test_dials_must_agree(dials, cause):
    with pytest.raises(ValueError, match=cause):
        started(**dials)


def test_with_reveal_first_an_early_inspection_ends_the_episode_and_shows_nothing():
    text, _, terminated, _, info = last_step("list items, inspect 2", reveal_first=True)
    assert text.startswith("You cannot inspect item_2 before you reveal")
    assert terminated and info["score"] == 0
    assert last_step("reveal, inspect 2, take 2", reveal_first=True)[1:3] == (50 / 90, False)


@pytest.mark.parametrize("budget", [5, 9])  # it runs out, or every item is seen
def test_a_late_capacity_shows_only_once_nothing_is_left_to_inspect(budget):
    env, first, _ = started(record(budget=budget), late_capacity=True)
    commands = ["reveal", *(f"inspect {item}" for item in range(min(5, budget - 1))), "take 2"]
    texts = [first, *(env.step(command)[0] for command in commands)]
    assert ["capacity is 10" in text for text in texts] == [False] * (len(texts) - 2) + [True] * 2
    words = env.setup.words
    assert [words.describe(words.read(text)) for text in texts] == texts


# A greedy fill takes item 0, and then only item 3 fits: 80. The optimum is items 1 and 2: 100.
TRAP = record([("A", 6, 66), ("A", 5, 50), ("B", 5, 50), ("B", 3, 14), ("C", 1, 99)])


@pytest.mark.parametrize(
    ("par", "takes", "rewards"),
    [
        (1.0, (0, 3), [0, 0]),
        (1.0, (1, 2), [0, 1]),
        (0.5, (0, 3), [26 / 60, 14 / 60]),
        (0.5, (3, 1), [0, 24 / 60]),
    ],
)
def test_only_value_beyond_par_is_paid_and_scored(par, takes, rewards):
    env, *_ = started(TRAP, par=par)
    for item in takes:
        env.step(f"inspect {item}")
    assert [env.step(f"take {item}")[1] for item in takes] == pytest.approx(rewards)
    assert env.step("finish")[4]["score"] == pytest.approx(sum(rewards))


def test_where_a_greedy_fill_is_the_optimum_par_leaves_it_the_whole_score():
    commands = "inspect 2, inspect 3, take 2"
    assert last_step(f"{commands}, finish", par=1.0)[4]["score"] == 0
    assert last_step(f"{commands}, take 3, finish", par=1.0)[4]["score"] == 1


def test_a_low_rung_has_only_its_own_items():
    env = gym.make(LADDER, rung=0).unwrapped
    env.reset(seed=0)
    useful = env.step(env.dials.reveal_action)[4]["action_mask"].nonzero()[0]
    names = [env.setup.action_names[action] for action in useful]
    assert names == [f"{verb} item_{item}" for verb in ("inspect", "take") for item in (0, 1)]
    with pytest.raises(ValueError, match="has 5 items and this environment has room for 2"):
        env.reset(options={"task": record()})


def test_a_shortlist_of_sixteen_scores_what_the_page_says():
    env, scores = gym.make(LADDER, rung=13).unwrapped, []
    for seed in range(150):
        player, (observation, info) = Shortlist(env.dials, 16), env.reset(seed=seed)
        while "score" not in info:
            observation, *_, info = env.step(player.act(observation))
        scores.append(info["score"])
    assert sum(scores) / len(scores) == pytest.approx(0.65, abs=0.08)
