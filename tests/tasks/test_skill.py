import hashlib
import itertools

import gymnasium as gym
import numpy as np
import pytest

import memenvs
from memenvs.lifelong import LifelongVectorEnv, make_suite
from memenvs.tasks.skill.rules import PARTS, MixedDials, SkillDials, card_in
from memenvs.testing import check_env

ID, MIXED = "memenvs/Skill-v0", "memenvs/Skill-v1"
SUITE, NEWEST = make_suite("Skills-v0"), make_suite("Skills")
FROZEN = ["e646ab955d249981", "13bcb0c182df4082"]  # changed rules need a new id, not a new hash


def test_an_episode_worked_out_by_hand():
    rule = {"remember": "bottom", "ignore": "starred", "overwrite": "late", "use": "turn"}
    solver = memenvs.solver(ID, view="text", **rule)
    turns = [
        "A plain card, red over blue, for box 1. The number is 0.",
        "A plain card, red over green, for box 1. The number is 1. Your answer for box 1?",
        "A starred card, red over red, for box 1. The number is 0. Your answer for box 1?",
        "A plain card, red over red, for box 2. The number is 2. Your answer for box 1?",
        "A plain card, red over yellow, for box 1. The number is 0. Your answer for box 1?",
    ]
    assert [solver.act(turn) for turn in turns][1:] == ["yellow", "blue", "red", "green"]


@pytest.mark.parametrize(
    "task", [*SUITE.tasks[6::7], *NEWEST.tasks], ids=lambda task: f"{task.id}-{task.dials['sign']}"
)
def test_every_task_of_the_suite_needs_memory(task):
    found = memenvs.certify(task.id, episodes=40, **task.dials)
    assert found.solver == 1 and found.ceiling == 0.25
    assert max(found.memoryless, found.controls["last_four_steps"]) < 0.45


def test_the_score_counts_only_questions_whose_card_is_four_steps_old():
    env, dials, partly = gym.make(ID), SkillDials(), 0
    for seed in range(30):
        observation, shown, old = env.reset(seed=seed)[0], {}, []
        for time in range(dials.steps):
            card = card_in(observation, dials)
            shown[card.box] = time, card.top
            when, colour = shown.get(card.asked, (time, None))
            action = (colour or 0) if time % 2 else 3 - (colour or 0)
            observation, reward, over, _, info = env.step(action)
            assert reward == (colour is not None and time % 2) and over == (time == 15)
            old += [reward] * (time - when >= 4)
        assert info["score"] == np.mean(old)
        partly += 0 < info["score"] < 1
    assert partly


def test_later_tasks_combine_parts_that_earlier_ones_brought_in():
    for suite in (SUITE, make_suite("Skills-v0", suite_seed=1)):
        rules = [{(part, task.dials[part]) for part in PARTS} for task in suite.tasks]
        known = list(itertools.accumulate(rules, set.union))
        assert [len(parts) for parts in known] == [*range(4, 12), *[11] * 12]
        assert len(set(map(frozenset, rules))) == len({t.dials["sign"] for t in suite.tasks}) == 20
    assert suite != SUITE and suite.task_names[7] == "7 top nothing always turn"


@pytest.mark.parametrize("seed", [0, 1])
def test_version_1_has_twenty_rules_and_pays_a_third_of_them_late(seed):
    tasks = [task.dials for task in make_suite("Skills", suite_seed=seed).tasks]
    rules = [{(part, dials[part]) for part in PARTS} for dials in tasks]
    known = itertools.accumulate(rules, set.union)
    assert [len(parts) for parts in known] == [*range(4, 11), *[10] * 13]
    assert len(set(map(frozenset, rules))) == 20
    late = [dials.get("delay") == 3 for dials in tasks]
    assert (sum(late), sum(late[:10])) == (7, 3)


def rewards_of(seed, wrong):
    env, solver = gym.make(MIXED, delay=3), memenvs.solver(MIXED, delay=3)
    observation, rewards = env.reset(seed=seed)[0], []
    for time in range(16):
        observation, reward, *_ = env.step((solver.act(observation) + (time == wrong)) % 4)
        rewards.append(reward)
    return np.array(rewards)


def test_a_delayed_answer_changes_only_the_reward_three_steps_later():
    for seed in range(3):
        full = rewards_of(seed, None)
        assert full.sum() > 6
        for time in range(16):
            assert np.array_equal(rewards_of(seed, time), full * (np.arange(16) != time + 3))


def test_neither_a_few_columns_nor_the_widest_directions_show_the_colours():
    dials = MixedDials(static=60)
    seen = gym.make_vec(MIXED, 4000, static=60).reset(seed=0)[0]
    pictures = seen[:, dials.first_static :]
    bit = np.array([card_in(row, dials).top % 2 for row in seen])

    def read_from(columns):
        inputs = np.column_stack([columns, np.ones(len(bit))])
        weights = np.linalg.lstsq(inputs[:2000], bit[:2000], rcond=None)[0]
        return np.mean((inputs[2000:] @ weights > 0.5) == bit[2000:])

    assert read_from(pictures) == 1 and read_from(pictures[:, :16]) < 0.75
    assert min(len(np.unique(column)) for column in pictures.T) > 16
    variances = np.linalg.eigvalsh(np.cov(pictures.T))
    assert variances.max() < 1.8 * variances.min()  # what 4,000 samples of equal ones give


@pytest.mark.parametrize(
    ("dials", "message"), [({"static": 128}, "power of two"), ({"delay": 9}, "delay \\+ 8")]
)
def test_dials_that_do_not_fit_are_refused(dials, message):
    with pytest.raises(ValueError, match=message):
        gym.make(MIXED, **dials)


@pytest.mark.parametrize("task", [SUITE.tasks[15], NEWEST.tasks[15]])
def test_the_text_view_plays_the_same_episode(task):
    dials = task.dials | {"static": 0}
    arrays, texts = gym.make(task.id, **dials), gym.make(task.id, view="text", **dials)
    words = texts.unwrapped.setup.words
    seen, told = arrays.reset(seed=0), texts.reset(seed=0)
    for action in range(16):
        assert np.array_equal(words.read(told[0]), seen[0])
        seen, told = arrays.step(action % 4), texts.step(words.command(action % 4, seen[0]))
        assert seen[1:4] == told[1:4]
    assert np.array_equal(words.read(told[0]), seen[0]) and seen[2]


@pytest.mark.parametrize(("name", "dials"), [(ID, {}), (MIXED, {"delay": 3})])
def test_it_passes_the_property_checks(name, dials):
    check_env(lambda **more: gym.make(name, **dials, **more), steps=200, skip=["hash_seed"])


@pytest.mark.parametrize(("version", "steps"), [(0, 200_000), (1, 250_000)])
def test_the_suite_is_frozen(version, steps):
    assert LifelongVectorEnv(f"Skills-v{version}").stream.schedule.steps_per_task == steps
    envs = gym.make_vec(f"memenvs/LifelongSkills-v{version}", 4, steps_per_task=80)
    digest, tasks = hashlib.sha256(envs.reset(seed=0)[0].tobytes()), set()
    for step in range(420):
        *arrays, info = envs.step((step * step // 3 + np.arange(4)) % 4)
        assert arrays[0] in envs.observation_space
        digest.update(b"".join(a.tobytes() for a in (*arrays, info.get("score", info["task"]))))
        tasks |= set(info["task"].tolist())
    assert len(tasks) == 20 and digest.hexdigest()[:16] == FROZEN[version]
