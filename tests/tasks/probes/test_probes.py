"""Version 0 of the six probes that have two."""

import gymnasium as gym
import numpy as np
import pytest

import memenvs
from memenvs import registry
from memenvs.engine.setup import Setup
from tests.tasks.probes import support
from tests.tasks.probes.support import best_table_score, last

LADDERS = {
    "Distraction": ("delay", 4, 128, 516),
    "KeyedRecall": ("pairs", 1, 64, 128),
    "Overwrite": ("registers", 1, 32, 200),
    "ShellGame": ("swaps", 1, 64, 65),
    "SelectiveCopy": ("items", 1, 32, 128),
    "Tally": ("length", 4, 64, 73),
}
pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date")
CHANCE = pytest.approx(0.25, abs=0.035)


def streams(name, episodes, **dials):
    return support.streams(f"{name}-v0", episodes, **dials)


def told(name, wrong_at=None, **dials):
    """The solver's episode in words, with one answer spoilt: (text, command, reward), and info."""
    env_id = registry.resolve(f"{name}-v0")
    env, solver = gym.make(env_id, view="text", **dials), memenvs.solver(env_id, "text", **dials)
    (text, info), turns = env.reset(seed=0), []
    while "score" not in info:
        command = solver.act(text)
        if len(turns) == wrong_at:
            command = next(each for each in env.unwrapped.setup.action_names if each != command)
        following, reward, _, _, info = env.step(command)
        turns.append((text, command, reward))
        text = following
    return turns, info


@pytest.mark.parametrize("name", LADDERS)
def test_rungs_double_up_to_the_hard_id(name):
    dial, low, high, steps = LADDERS[name]
    hard = Setup(f"memenvs/{name}-Hard-v0")
    ladder = hard.task.ladder
    assert (ladder.dial, ladder.rungs[0], ladder.rungs[-1]) == (dial, low, high)
    assert set(np.diff(np.log2(ladder.rungs))) == {1}
    assert (getattr(hard.dials, dial), hard.dials.steps) == (high, steps)
    assert ladder.extrapolates == (name in ("Distraction", "ShellGame", "Tally"))


@pytest.mark.parametrize(
    ("name", "dials"),
    [
        *((name, {dial: low * k}) for name, (dial, low, *_) in LADDERS.items() for k in (1, 2, 4)),
        ("KeyedRecall", {"pairs": 2, "split": True}),
        ("Overwrite", {"registers": 2, "stay": 0.9}),
        ("ShellGame", {"swaps": 0, "delay": 3}),
    ],
)
def test_an_observation_and_a_clock_tell_nothing(name, dials):
    found = streams(
        name, 4000 if name in ("ShellGame", "Tally", "SelectiveCopy") else 3000, **dials
    )
    assert best_table_score(found, last(1)) == CHANCE
    assert list(np.bincount(found.answers[found.counts]) / found.counts.sum()) == [CHANCE] * 4
    assert np.array_equal(found.observations[..., -1] == 1, found.answers >= 0)
    assert found.counts.any(axis=1).all()


@pytest.mark.parametrize("name", ["Distraction", "KeyedRecall", "SelectiveCopy", "Tally"])
def test_earlier_answers_tell_nothing(name):
    answers = streams(f"{name}-Easy", 4000, **{LADDERS[name][0]: 16}).answers
    first, second = answers[answers >= 0].reshape(4000, -1)[:, -2:].T
    assert np.mean(first == second) == CHANCE


def test_a_worked_shell_game():
    turns, info = told("ShellGame", swaps=4)
    assert turns == [
        ("The ball goes under cup 4.", "wait", 0),
        ("Cups 2 and 3 change places. Where is the ball?", "cup 4", 1),
        ("Cups 2 and 4 change places. Where is the ball?", "cup 2", 1),
        ("Cups 1 and 3 change places. Where is the ball?", "cup 2", 1),
        ("Cups 1 and 4 change places. Where is the ball?", "cup 2", 1),
    ]
    assert info == {"is_success": True, "score": 1.0}


@pytest.mark.parametrize(("wrong_at", "score"), [(2, 1.0), (3, 0.5)])
def test_a_wrong_answer_costs_its_reward_and_counts_only_in_the_second_half(wrong_at, score):
    turns, info = told("ShellGame", wrong_at, swaps=4)
    assert [reward for *_, reward in turns] == [0 < time != wrong_at for time in range(5)]
    assert info == {"is_success": score == 1, "score": score}


@pytest.mark.parametrize("swaps", [1, 2, 3])
def test_every_swap_without_the_first_step_tells_nothing(swaps):
    found = streams("ShellGame", 4000, swaps=swaps)
    assert best_table_score(found, lambda seen: seen[1:].tobytes()) == CHANCE


def test_the_cue_lies_exactly_the_delay_back():
    found = streams("Distraction", 2000, delay=4)
    episodes, times = found.counts.nonzero()
    cues = found.observations[episodes, times - 4]
    assert cues[:, 4].all() and np.array_equal(cues[:, :4].argmax(1), found.answers[found.counts])
    assert best_table_score(found, last(4)) == CHANCE


@pytest.mark.parametrize("split", [False, True])
def test_each_key_is_shown_once_and_asked_for_once_in_a_new_order(split):
    found = streams("KeyedRecall", 100, pairs=8, split=split)
    keys = found.observations[..., 4:-1]
    shown, asked = keys[:, : -8 : 1 + split].argmax(2), keys[:, -8:].argmax(2)
    values = found.observations[:, split : -8 : 1 + split, :4].argmax(2)
    for episode in range(100):
        table = dict(zip(shown[episode], values[episode], strict=True))
        assert sorted(table) == sorted(asked[episode])
        assert [table[key] for key in asked[episode]] == list(found.answers[episode, -8:])
    assert np.mean(shown == asked) < 0.2 and len(np.unique(shown)) == 64


def test_marked_items_are_asked_for_in_order_and_stand_anywhere():
    found = streams("SelectiveCopy", 600, items=4)
    marked = found.observations[..., 4] == 1
    assert np.array_equal(found.observations[marked][:, :4].argmax(1), found.answers[found.counts])
    assert list(marked[:, :12].mean(axis=0)) == [pytest.approx(1 / 3, abs=0.07)] * 12


@pytest.mark.parametrize("dials", [{}, {"stay": 0.8}, {"erase": True}])
@pytest.mark.parametrize("registers", [1, 2, 5, 16])
def test_a_read_asks_for_an_overwritten_register_that_is_not_fresh(registers, dials):
    found = streams("Overwrite", 40, registers=registers, **dials)
    for observations, answers in zip(found.observations, found.answers, strict=True):
        writes, held = [], {}
        for observation, answer in zip(observations, answers, strict=True):
            key = observation[4:-1].argmax()
            if answer < 0:
                writes.append(key)
                held[key] = observation[:4].argmax()
                continue
            newest_first = list(dict.fromkeys(reversed(writes)))
            assert len(newest_first) == registers and newest_first.index(key) >= registers // 2
            assert writes.count(key) >= 2
            assert answer == (held.pop(key, 4) if "erase" in dials else held[key])
        assert 4 * (answers == 4).sum() <= (answers >= 0).sum()
    assert ("erase" in dials) == (np.mean(found.answers[found.counts] == 4) > 0.1)


def test_stay_makes_runs_in_one_register():
    found = streams("Overwrite", 100, stay=0.8)
    keys = found.observations[..., 4:-1].argmax(2)[found.answers < 0].reshape(100, -1)[:, 15:]
    assert np.mean(keys[:, 1:] == keys[:, :-1]) == pytest.approx(0.8 + 0.2 / 8, abs=0.03)


@pytest.mark.parametrize("length", [4, 5, 7, 9, 33, 64, 128])
def test_the_tally_is_the_sum_of_its_moves_and_the_second_half_counts(length):
    found = streams("Tally", 200, length=length)
    moves = found.observations[..., :3]
    balances, made = (moves @ [-1, 0, 1]).cumsum(1), moves.sum(2).cumsum(1)
    asked = found.answers >= 0
    assert np.array_equal(balances[asked] + 1, found.answers[asked])
    assert np.array_equal(found.counts, asked & (2 * made > length))
    assert (made[:, -1] == length).all() and found.counts[:, -1].all()
    assert np.median(np.abs(balances).max(axis=1)) >= length // 12


def test_the_last_moves_of_a_long_tally_tell_nothing():
    assert best_table_score(streams("Tally", 3000, length=64), last(4)) == CHANCE


@pytest.mark.parametrize(
    ("name", "rung", "shortcuts"),
    [
        ("Distraction", 4, {"fading_sums", "last_action"}),
        ("KeyedRecall", 4, {"plain_sums"}),
        ("Overwrite", 2, {"fading_sums", "coarse_sums"}),
        ("ShellGame", 4, {"last_action"}),
        ("SelectiveCopy", 2, {"both_ends", "one_number"}),
        ("Tally", 64, {"leaks_slowly", "last_action"}),
    ],
)
def test_only_the_controls_that_the_page_names_come_near_the_solver(name, rung, shortcuts):
    found = memenvs.certify(registry.resolve(f"{name}-v0"), 100, **{LADDERS[name][0]: rung})
    assert found.solver == 1
    assert {control for control, score in found.controls.items() if score >= 0.75} == shortcuts


@pytest.mark.parametrize(("name", "dial"), [("KeyedRecall", "pairs"), ("Overwrite", "registers")])
def test_there_must_be_enough_keys(name, dial):
    with pytest.raises(ValueError, match=rf"{dial} \(65\) cannot be more than keys"):
        Setup(registry.resolve(f"{name}-v0"), {dial: 65})
