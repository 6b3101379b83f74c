import dataclasses

import gymnasium as gym
import numpy as np
import pytest

import memenvs
from memenvs import cli
from memenvs.engine import Each, Part, Task
from memenvs.engine.columns import Parts
from memenvs.engine.setup import Setup
from memenvs.tasks.text.world import dials as sections


def test_records_interleave_and_empty_parts_are_left_out():
    declared = [
        Part("a", 1),
        Part("gone", 0),
        Each(3, Part("b", 2), Part("c", 1)),
        Part("d", (2, 2)),
    ]
    parts = Parts(declared, 14, "it")
    assert {name: indices.tolist() for name, indices in parts.items()} == {
        "a": [0],
        "b": [[1, 2], [4, 5], [7, 8]],
        "c": [[3], [6], [9]],
        "d": [[10, 11], [12, 13]],
    }
    assert [*map(parts.where, parts)] == [
        "0",
        "1 to 2, every 3 (3 x 2)",
        "3, every 3 (3 x 1)",
        "10 to 13 (2 x 2)",
    ]
    assert parts.split(np.arange(28).reshape(2, 14))["d"][1].tolist() == [[24, 25], [26, 27]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Parts([Part("a", 2)], 3, "it"), "has 3 numbers, but its parts add up to 2"),
        (lambda: Parts([Part("a", 1), Part("a", 1)], 2, "it"), "two parts"),
        (lambda: Part("a b", 1), "one word"),
        (lambda: Part("a", (2, 1.5)), "whole numbers"),
    ],
)
def test_a_wrong_declaration_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_task_without_names_has_one_part_in_each_array():
    setup = Setup("memenvs/MemoryChain-v0")
    setup.task = dataclasses.replace(setup.task, observation_parts=None, hidden_parts=None)
    assert setup.columns.observation["observation"].tolist() == [0, 1]
    assert setup.columns.state["hidden"].tolist() == [2, 3]
    with pytest.raises(KeyError, match="the parts are hidden"):
        setup.columns.hidden["cue"]


def test_the_names_lead_to_what_the_state_holds():
    env, found = (
        gym.make("memenvs/ColorCubes-v0", view="state", size=6),
        memenvs.columns("ColorCubes", size=6),
    )
    numbers, _ = env.reset(seed=3)
    state = env.unwrapped.batch.state()
    assert numbers[found.observation["agent"]].argmax(-1).tolist() == [*divmod(state.agent, 6)]
    assert (numbers[found.state["cubes"]].argmax(-1) @ [6, 1]).tolist() == state.cells.tolist()
    assert numbers[found.state["target"]].argmax() == state.target


def hidden_of(name):
    env = gym.make(f"memenvs/{name}-v0", view="state")
    parts = env.unwrapped.setup.columns.state.split(env.reset(seed=1)[0])
    return parts, env.unwrapped.batch.state(), env.unwrapped.dials


def test_interleaved_names_lead_to_what_the_state_holds():
    parts, state, _ = hidden_of("OpaqueKnapsack")
    assert parts["exists"].sum() == state.count
    allowed = state.allowed[state.item_classes[: state.count]]
    assert parts["allowed"][: state.count, 0].tolist() == allowed.tolist()
    parts, state, _ = hidden_of("Fetch-Hard")
    assert parts["ordered_bin"].argmax(-1).tolist() == state.ordered_bins.tolist()
    assert (
        parts["ordered_kind"].argmax(-1) @ [16, 4, 1] == state.kinds[state.ordered_shelves]
    ).all()
    parts, state, dials = hidden_of("TreasureHunt")
    assert parts["opens"].argmax(-1).tolist() == state.opens.tolist()
    assert np.array_equal(parts["room_exits"], state.neighbour >= 0)
    assert parts["furniture_locked"].sum() == dials.rooms


def test_a_games_parts_begin_where_its_sections_do():
    setup = Setup("memenvs/Cooking-v0")
    starts = [indices.min() for indices in setup.columns.observation.values()]
    assert starts == setup.dials.starts[: sections.END].tolist()


def test_describe_lists_the_parts(capsys):
    assert cli.main(["describe", "MemoryChain", "--set", "bits=4"]) == 0
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert any(row.startswith("query 4 to 7 ") for row in rows)
    assert any(row.startswith("position 12 ") for row in rows)


def test_a_size_that_is_left_out_is_the_sum_of_the_parts():
    setup = Setup("memenvs/MemoryChain-v0")
    fields = {key: value for key, value in vars(setup.task).items() if key != "hidden_size"}
    parts = [Part("a", (2, 3)), Each(4, Part("b", 2), Part("c", 1))]
    assert Task(**fields | {"hidden_parts": lambda dials: parts}).hidden_size(setup.dials) == 18
    changed = dataclasses.replace(setup.task, hidden_parts=lambda dials: parts)
    assert changed.hidden_size(setup.dials) == 18
    with pytest.raises(TypeError, match="needs hidden_size= or hidden_parts="):
        Task(**fields | {"hidden_parts": None})
