"""Two versions of a task side by side, and the names that lead to each."""

import dataclasses

import gymnasium as gym
import pytest

import memenvs
from memenvs import cli, registry
from memenvs.engine import Ladder
from memenvs.engine.setup import Setup
from memenvs.tasks.recall.memory_chain import TASK

OLD, NEW = "lab/MemoryChain-Easy-v0", "lab/MemoryChain-Easy-v1"


@pytest.fixture
def two_versions():
    newer = dataclasses.replace(TASK, version=1, presets={"Easy": {"length": 3}})
    added = memenvs.register(TASK, "lab") + memenvs.register(newer, "lab")
    yield
    for env_id in added:
        del registry._entries[env_id], gym.registry[env_id]


@pytest.mark.filterwarnings("ignore:.*is out of date")
def test_each_version_keeps_its_own_rules(two_versions):
    for env_id, steps in ((OLD, 9), (NEW, 4)):
        env = gym.make(env_id)
        env.reset(seed=0)
        assert [env.step(0)[2] for _ in range(steps)] == [False] * (steps - 1) + [True]
    assert [registry.entry(env_id).title for env_id in (OLD, NEW)] == [
        "MemoryChain",
        "MemoryChain-v1",
    ]


def test_latest_lists_only_the_newest_version_in_each_namespace(two_versions):
    assert {OLD, NEW} <= set(memenvs.ids())
    latest = [env_id for env_id in memenvs.ids("recall", latest=True) if "MemoryChain" in env_id]
    assert [env_id for env_id in latest if "lab/" in env_id] == [NEW, "lab/MemoryChain-v1"]
    assert "memenvs/MemoryChain-v0" in latest


def test_a_short_name_means_the_newest_version(two_versions):
    assert registry.resolve("LAB/memorychain-easy-V1") == NEW
    assert registry.resolve(OLD) == OLD and registry.resolve("MemoryChain").endswith("-v0")
    assert registry.resolve("lab/memorychain-easy") == NEW


def test_the_command_line_lists_versions(two_versions, capsys):
    assert cli.main(["list", "--latest"]) == 0
    listed = capsys.readouterr().out.split()
    assert NEW in listed and OLD not in listed


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" tally-hard\r\n", "memenvs/Tally-Hard-v1"),
        ("memenvs:CueRelay", "memenvs/CueRelay-v0"),
        ("LifelongGoal-v0", "memenvs/LifelongGoal-v0"),
        ("CartPole-v1", "CartPole-v1"),
    ],
)
def test_what_people_type(typed, meant):
    assert registry.resolve(typed) == meant


def test_an_unknown_name_or_version_gets_the_nearest_id():
    for typed in ("ShelGame-v0", "ShellGame-v7"):
        with pytest.raises(ValueError, match=r"did you mean 'memenvs/ShellGame-v[01]'"):
            registry.resolve(typed)


def test_probes_are_listed_only_when_asked_for():
    assert len(memenvs.ids("probe")) >= 18 and not set(memenvs.ids("probe")) & set(memenvs.ids())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"version": -1}, "version must be"),
        ({"version": "1"}, "version must be"),
        ({"kind": "recall"}, "kind must be one of retention"),
        ({"scene": "pictures.py"}, "scene must be"),
        ({"ladder": Ladder("lenght", (1, 2), False, len)}, "not a dial"),
        ({"ladder": Ladder("bits", (2, 1), False, len)}, "must rise"),
        ({"ladder": Ladder("bits", (1, 256), True, len)}, "bits must be .* not 512"),
    ],
)
def test_a_wrong_declaration_is_named(fields, message):
    with pytest.raises(ValueError, match=message):
        dataclasses.replace(TASK, **fields)


def test_a_kind_may_depend_on_the_dials():
    setups = [Setup("memenvs/ShellGame-v0", {"swaps": swaps}) for swaps in (0, 1)]
    assert [setup.task.kind_at(setup.dials) for setup in setups] == ["retention", "tracking"]
    with pytest.raises(ValueError, match="kind must be one of"):
        dataclasses.replace(TASK, kind=lambda dials: "long").kind_at(TASK.dials())
