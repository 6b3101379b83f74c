import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import memenvs
from memenvs.tasks.multiagent.lifelong_pathfinding.players import memoryless
from memenvs.tasks.multiagent.lifelong_pathfinding.world import Action, cell_at
from tests.contract.support import plain
from tests.tasks.multiagent.support import episode, pathfinding, places_of, walls_of, write_map

WAIT, UP, DOWN, LEFT, RIGHT = Action
MOVES = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]


def staged(folder, rows, places, seed=0, **dials):
    env = pathfinding(map=write_map(folder, rows), agents=len(places), radius=1, **dials)
    env.reset(seed=seed)
    state = env.batch.state()
    state.occupant[:] = 0
    for agent, place in enumerate(places):
        state.position[agent] = cell_at(env.dials, *place)
        state.occupant[state.position[agent]] = agent + 1
    return env


def move(env, *actions):
    return env.step(dict(zip(env.agents, actions, strict=True)))


def test_an_episode_step_by_step(tmp_path):
    env = pathfinding(map=write_map(tmp_path, ["..", "@@"]), agents=1, radius=1, max_steps=3)
    seed = next(s for s in itertools.count() if env.reset(seed=s) and places_of(env)[0] == [(0, 0)])
    seen = env.reset(seed=seed)[0]["agent_0"].tolist()
    assert seen[:9] == [1, 1, 1, 1, 0, 0, 1, 1, 1]  # walls
    assert seen[9:18] == [0, 0, 0, 0, 1, 0, 0, 0, 0]  # itself
    assert seen[18:] == [0, 0, 0, 0, 0, 1, 0, 0, 0, 0.5, 0.5, 0.5, 1]  # the goal, and both places

    seen, rewards, _, _, infos = move(env, DOWN)  # into a wall; the goal is not shown again
    assert seen["agent_0"][18:].tolist() == [0] * 9 + [0.5, 0.5, 0, 0]
    assert infos["agent_0"]["action_mask"].tolist() == [1, 0, 0, 0, 1]
    assert (rewards["agent_0"], infos["agent_0"]["throughput"]) == (0, 0)

    seen, rewards, _, _, infos = move(env, RIGHT)  # an arrival, and the next goal at once
    assert seen["agent_0"][18:].tolist() == [0, 0, 0, 1, 0, 0, 0, 0, 0, 0.5, 1, 0.5, 0.5]
    assert (rewards["agent_0"], infos["agent_0"]["throughput"]) == (1, 0.5)

    _, _, terminated, truncated, infos = move(env, LEFT)
    assert (terminated["agent_0"], truncated["agent_0"]) == (False, True)
    assert infos["agent_0"]["score"] == infos["agent_0"]["throughput"] == 2 / 3
    assert infos["agent_0"]["is_success"] is True


@pytest.mark.parametrize(
    ("places", "actions", "after"),
    [
        ([(0, 0), (0, 1)], [RIGHT, LEFT], [(0, 0), (0, 1)]),
        ([(0, 0), (0, 1)], [RIGHT, RIGHT], [(0, 1), (0, 2)]),
        ([(0, 0), (0, 1), (0, 2)], [RIGHT, RIGHT, RIGHT], [(0, 0), (0, 1), (0, 2)]),
        (
            [(0, 0), (0, 1), (1, 1), (1, 0)],
            [RIGHT, DOWN, LEFT, UP],
            [(0, 1), (1, 1), (1, 0), (0, 0)],
        ),
    ],
    ids=["swap", "follow", "queue at a wall", "rotation"],
)
def test_soft_collisions(tmp_path, places, actions, after):
    env = staged(tmp_path, ["...", "..."], places)
    move(env, *actions)
    assert places_of(env)[0] == after


def test_a_contested_cell_goes_to_either_agent_as_the_seed_decides(tmp_path):
    env = staged(tmp_path, ["..."], [(0, 0), (0, 2)])
    before, winners = env.batch.memory.copy(), []
    for seed in [*range(200), *range(200)]:
        env.batch.memory[:] = before
        env.batch.seed(np.array([seed], np.uint64))
        move(env, RIGHT, LEFT)
        winners.append(places_of(env)[0].index((0, 1)))
    assert winners[:200] == winners[200:]
    assert 0.38 < np.mean(winners) < 0.62


def soft_rule(walls, places, actions, priority):
    """The rule as published: repeat until nothing changes."""
    blocked = np.pad(walls, 1, constant_values=True)
    wants = [(r + MOVES[a][0], c + MOVES[a][1]) for (r, c), a in zip(places, actions, strict=True)]
    wants = [p if blocked[w[0] + 1, w[1] + 1] else w for p, w in zip(places, wants, strict=True)]
    pairs = list(itertools.permutations(range(len(places)), 2))
    for a in [a for a, b in pairs if wants[a] == places[b] and wants[b] == places[a]]:
        wants[a] = places[a]
    while losers := [
        a
        for a, b in pairs
        if wants[a] == wants[b] != places[a]
        and (wants[b] == places[b] or priority.index(b) < priority.index(a))
    ]:
        for a in losers:
            wants[a] = places[a]
    return wants


@given(
    kind=st.sampled_from(["random", "maze", "warehouse"]),
    size=st.sampled_from([7, 9]),
    density=st.floats(0, 0.45),
    agents=st.integers(1, 23),
    radius=st.integers(1, 4),
    seed=st.integers(0, 2**64 - 1),
)
def test_crowds_never_overlap_or_swap_and_see_each_other(kind, size, density, agents, radius, seed):
    env = pathfinding(map=kind, size=size, density=density, agents=agents, radius=radius)
    env.reset(seed=seed)
    random, walls, window = np.random.default_rng(seed), walls_of(env), 2 * radius + 1
    for _ in range(15):
        before, actions = places_of(env)[0], random.integers(5, size=agents).tolist()
        seen = move(env, *actions)[0]
        after = places_of(env)[0]
        assert len(set(after)) == agents
        moves = {(old, new) for old, new in zip(before, after, strict=True) if old != new}
        assert not any((new, old) in moves for old, new in moves)
        assert after == soft_rule(walls, before, actions, env.batch.state().order.tolist())
        crowd = np.zeros_like(walls)
        crowd[tuple(np.transpose(after))] = True
        planes = np.stack([np.pad(walls, radius, constant_values=True), np.pad(crowd, radius)])
        for (row, column), observation in zip(after, seen.values(), strict=True):
            expected = planes[:, row : row + window, column : column + window]
            assert np.array_equal(observation[: 2 * window**2], expected.ravel())


@pytest.mark.parametrize("kind", ["random", "maze", "warehouse"])
def test_maps_vary_and_every_goal_can_be_reached(kind):
    env, maps = pathfinding(map=kind, density=0.4), set()
    for seed in range(50):
        env.reset(seed=seed)
        walls = walls_of(env)
        maps.add(walls.tobytes())
        parts, count = ndimage.label(~walls)
        places, goals = places_of(env)
        assert {parts[place] for place in places + goals} == {parts[places[0]]} != {0}
        assert all(place != goal for place, goal in zip(places, goals, strict=True))
        assert count == 1 or kind == "random"
        if kind == "warehouse":
            shelves = np.pad(walls, 1)
            assert all(shelves[r, c + 1] or shelves[r + 2, c + 1] for r, c in goals)
        else:
            assert 0.4 - (0.05 if kind == "maze" else 0.003) < walls.mean() <= 0.4
    assert len(maps) > 25


def test_a_lone_agent_that_knows_the_map_meets_the_bound_exactly():
    env = pathfinding(agents=1, reveal_map=True)
    assert [episode(env, seed)[1][-1][-1]["agent_0"]["score"] for seed in range(5)] == [1.0] * 5


def test_goal_sequences_do_not_depend_on_play():
    env, sequences = pathfinding(map="random", size=3, density=0, agents=2), []
    for player in ("solver", "random"):
        seen = [output[0]["agent_1"][-2:].tolist() for output in episode(env, 4, player)[1]]
        sequences.append([goal for goal in seen if goal[0]])
    assert 2 < len(sequences[1]) < len(sequences[0])
    assert sequences[0][: len(sequences[1])] == sequences[1]


def test_goals_and_walls_out_of_view_are_hidden(tmp_path):
    futures = []
    for column in (5, 6):
        env = staged(tmp_path, ["......."] * 2, [(0, 0), (1, 1)])
        state = env.batch.state()
        state.goal[:] = cell_at(env.dials, 0, column)
        state.walls[cell_at(env.dials, 1, column)] = 1
        futures.append(plain([move(env, action, action) for action in (RIGHT, WAIT, LEFT)]))
    assert futures[0] == futures[1]


def test_dials_reveal_the_map_and_the_goals():
    env = pathfinding(reveal_map=True, reveal_goals=True, radius=5)
    env.reset(seed=0)
    seen = move(env, *[WAIT] * 8)[0]
    for observation, place, goal in zip(seen.values(), *places_of(env), strict=True):
        assert np.array_equal(observation[367:], walls_of(env).ravel())
        shown = np.argwhere(observation[242:363].reshape(11, 11))
        assert shown.tolist() == [(5 + np.clip(np.subtract(goal, place), -5, 5)).tolist()]


def test_with_no_goal_in_sight_the_memoryless_policy_goes_clockwise_along_a_wall(tmp_path):
    env = staged(tmp_path, ["....."] * 5, [(0, 1)])
    observation = move(env, WAIT)[0]["agent_0"]
    random = np.random.default_rng(0)
    actions = [memoryless(observation, env.dials, random) for _ in range(200)]
    assert 0.9 < np.mean(np.equal(actions, RIGHT)) < 1


def test_a_remembered_map_pays_even_with_goals_revealed():
    found = memenvs.certify("memenvs/LifelongPathfinding-v0", episodes=4, reveal_goals=True)
    assert found.solver >= 1.5 * found.memoryless > 5 * found.random


@pytest.mark.parametrize(
    ("dials", "complaint"),
    [
        ({"size": 20}, "size must be odd"),
        ({"map": "warehouse", "size": 5}, "at least 7"),
        ({"size": 3, "agents": 6}, "agents must be at most 5"),
        ({"map": "mazes"}, "'random', 'maze', 'warehouse' or a MovingAI file: cannot read mazes"),
    ],
)
def test_dials_that_cannot_work_are_refused(dials, complaint):
    with pytest.raises(ValueError, match=complaint):
        pathfinding(**dials)


@pytest.mark.parametrize(
    ("kind", "size", "agents"), [("random", 5, 13), ("maze", 3, 4), ("warehouse", 7, 23)]
)
def test_the_fullest_allowed_maps_still_start(kind, size, agents):
    env = pathfinding(map=kind, size=size, density=0.45, agents=agents)
    for seed in range(100):
        env.reset(seed=seed)
        assert len(set(places_of(env)[0])) == agents
