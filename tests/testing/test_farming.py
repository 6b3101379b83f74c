"""The hunt finds faults that were planted in our own tasks."""

import dataclasses
import functools

import gymnasium as gym
import numba
import pettingzoo
import pytest

import memenvs
from memenvs import registry
from memenvs.testing import inspect_env
from memenvs.testing.checks import farming
from memenvs.testing.scripts import Subject
from tests.contract.test_farming import QUICK

COOKING = "memenvs/Cooking-v0"


@pytest.fixture
def plant(monkeypatch):
    """Replaces parts of a task."""

    def replace(env_id, **parts):
        entry = registry.entry(env_id)
        task = dataclasses.replace(entry.load(), **parts)
        monkeypatch.setitem(registry._entries, env_id, dataclasses.replace(entry, task=task))

    return replace


def test_cookings_endless_reward_is_found_by_the_quick_hunt(monkeypatch):
    from memenvs.tasks.text.cooking import rules

    def pays_while_a_meal_is_carried(state, dials, prepare=rules._prepare_meal):
        return prepare(state, dials)[0], state.thing_room[dials.meal] == rules.CARRIED

    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)  # quicker than compiling the fault
    monkeypatch.setattr(rules, "_prepare_meal", pays_while_a_meal_is_carried)
    small = farming.small_dials(gym.make(COOKING).unwrapped.setup)[1]
    subject = Subject(functools.partial(gym.make, COOKING, **small), steps=QUICK)
    variant, trace = next(farming.hunt(subject))
    assert variant is subject and [call.argument for call in trace.calls].count("prepare meal") > 1
    with pytest.raises(Exception, match="above the maximum of 5"):
        farming.within_bounds(subject, trace)


@pytest.mark.parametrize(
    ("env_id", "is_faulty", "named"),
    [
        ("memenvs/MemoryChain-v0", lambda dials: dials.length == 1, "length=1"),
        ("memenvs/CueRelay-v0", lambda dials: dials.max_steps is not None, "pettingzoo.make"),
    ],
)
def test_a_fault_at_the_smallest_dials_is_reproduced(plant, env_id, is_faulty, named):
    plant(env_id, max_return=lambda dials: -0.5 if is_faulty(dials) else 1000)
    memenvs.register_pettingzoo()
    make = gym.make if env_id in gym.registry else functools.partial(pettingzoo.make, "parallel")
    (finding,) = inspect_env(lambda: make(env_id), only="farming", steps=30)
    assert finding.status == "failed" and named in finding.code
    with pytest.raises(AssertionError, match="above the maximum"):
        exec(finding.code, {})


def test_a_score_above_one_is_found(plant, monkeypatch):
    def score(state, dials):
        return 1.5

    score.is_rule = True
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    plant("memenvs/MemoryChain-v0", score=score)
    make_env = functools.partial(gym.make, "memenvs/MemoryChain-v0", length=2)
    assert "score is 1.5" in inspect_env(make_env, only="farming", steps=20)[0].explanation


def test_a_ladder_is_hunted_on_every_rung():
    env_id = memenvs.ids("ladder")[0]
    variants = farming._variants(Subject(functools.partial(gym.make, env_id)))
    rungs = [variant.make_env().reset(seed=0)[1]["rung"] for variant in variants]
    assert rungs == list(range(len(memenvs.ladder(env_id))))
