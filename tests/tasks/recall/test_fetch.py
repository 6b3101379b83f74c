import numpy as np
import pytest

import memenvs
from memenvs.tasks.recall.fetch.rules import (
    BIN,
    FLOOR,
    SHELF,
    WALL,
    Action,
    measure_distances,
    neighbour,
)
from memenvs.tasks.recall.fetch.scene import kind_of, scene_in
from tests.tasks.recall.support import assert_hidden, started

ID, LADDER = "memenvs/Fetch-v0", "memenvs/Fetch-Ladder-v0"
NORTH, SOUTH, WEST, EAST, USE = Action
RED_WOODEN_KEY, GREEN_GLASS_CUP = kind_of(0, 0, 0), kind_of(1, 1, 2)
ROOM = [
    *(FLOOR, SHELF, SHELF + 1),
    *(FLOOR, WALL, FLOOR),
    *(FLOOR, BIN, BIN + 1),
]


def staged(**settings):
    """ROOM from its top left corner, with the cup ordered to bin B."""
    env, _, state = started(ID, size=3, walls=1, objects=2, bins=2, delay=1, sight=1, **settings)
    state.plan[:], state.kinds[:], state.position = ROOM, (RED_WOODEN_KEY, GREEN_GLASS_CUP), 0
    state.ordered_shelves[:] = state.ordered_bins[:] = 1
    measure_distances(state, env.dials)
    return env, state


def test_one_episode_step_by_step():
    env, _ = staged(guidance=0.25)

    def play(action):
        observation, reward, terminated, _, info = env.step(action)
        return scene_in(observation, env.dials), reward, terminated, info

    first = scene_in(env.batch.look()[0], env.dials)
    assert first == ([4], [1], [], 0, [(GREEN_GLASS_CUP, 1)], None, None, False, True)
    scene, reward, *_ = play(EAST)  # the order goes before a move counts
    assert (scene.position, scene.order, scene.waiting, reward) == (0, [], False, 0)
    assert [play(action)[1] for action in (USE, SOUTH, EAST, NORTH)] == [0, -0.25, 0, 0.25]
    scene, reward, *_ = play(EAST)
    assert (scene.kind_here, scene.shelves, reward) == (RED_WOODEN_KEY, [1, 2], 0.25)
    assert play(EAST)[0].kind_here == GREEN_GLASS_CUP
    scene, reward, *_ = play(USE)
    assert scene.carrying and reward == 1
    assert [play(action)[1] for action in (USE, SOUTH)] == [0, 0.25]
    assert play(SOUTH)[0].bin_here == 1
    assert play(USE)[1:] == (1, True, {"is_success": True, "score": 1.0})


@pytest.mark.parametrize(
    "actions", [[USE, EAST, USE], [USE, EAST, EAST, USE, SOUTH, SOUTH, WEST, USE]]
)
def test_another_object_or_bin_loses(actions):
    env, _ = staged()
    steps = [env.step(action) for action in actions]
    assert [step[2] for step in steps] == [False] * (len(actions) - 1) + [True]
    assert steps[-1][1] == 0 and steps[-1][-1] == {"is_success": False, "score": 0.0}


def test_the_room_in_words():
    env, _ = staged(view="text")
    env.step("wait")
    assert env.step("go east")[0] == (
        ". @ S\n. # .\n? ? ?\nThe shelf here holds a red wooden key.\nYour hands are empty."
    )


def test_the_order_and_the_far_side_of_the_room_are_hidden():
    env, _ = staged()
    env.step(USE)

    def change(state):
        state.ordered_shelves[:] = state.ordered_bins[:] = 0
        state.plan[6:] = BIN, BIN + 1, FLOOR

    assert_hidden(env, change, [EAST, EAST, WEST])


def test_walls_never_cut_the_room_in_two():
    env, _, state = started(ID, size=6, walls=9)
    for seed in range(300):
        env.reset(seed=seed)
        reached = [state.position]
        for cell in reached:
            beside = {neighbour(cell, move, 6) for move in range(4)} - set(reached)
            reached += [each for each in beside if state.plan[each] != WALL]
        assert len(reached) == np.count_nonzero(state.plan != WALL) == 27


@pytest.mark.parametrize("fixed", ["layout_seed", "object_seed"])
def test_a_seed_dial_fixes_its_own_part_and_no_other(fixed):
    env, _, state = started(ID, **{fixed: 3})
    plans, kinds, orders = set(), set(), set()
    for seed in range(100):
        env.reset(seed=seed)
        plans.add(state.plan.tobytes())
        kinds.add(state.kinds.tobytes())
        orders.add((state.ordered_shelves[0], state.ordered_bins[0]))
    constant, varied = (plans, kinds) if fixed == "layout_seed" else (kinds, plans)
    assert len(constant) == 1 and len(varied) > 90 and len(orders) == 12


def test_the_goal_seed_ties_each_shelf_to_a_bin_and_a_kind_never_changes_shelf():
    env, _, state = started(ID, goal_seed=3)
    orders, homes = set(), set()
    for seed in range(100):
        env.reset(seed=seed)
        orders.add((state.ordered_shelves[0], state.ordered_bins[0]))
        homes |= set(enumerate(state.kinds.tolist()))
    assert len(orders) == 4 and len(homes) == len({kind for _, kind in homes}) > 50


def test_the_ceiling_is_the_chance_of_guessing():
    found = memenvs.certify(ID, episodes=1, objects=2, bins=2, items=2)
    assert found.ceiling == (1 / 4 + 1 / 16) / 2


@pytest.mark.parametrize(
    ("dials", "cause"),
    [({"walls": 13}, "walls must be at most 12"), ({"size": 3, "walls": 2, "bins": 4}, "leave 7")],
)
def test_a_crowded_room_is_refused(dials, cause):
    with pytest.raises(ValueError, match=cause):
        started(ID, **dials)


def test_an_object_in_hand_is_the_first_of_the_order_and_raises_the_ceiling():
    env, _ = staged(in_hand=1.0, items=2)
    steps = [env.step(action) for action in (USE, SOUTH, SOUTH, EAST, EAST, USE)]
    assert [step[1] for step in steps] == [0] * 5 + [1]
    assert [scene_in(step[0], env.dials).carrying for step in steps] == [True] * 5 + [False]
    held = [started(ID, seed, in_hand=0.25)[2].carrying for seed in range(200)]
    assert np.mean(held) == pytest.approx(0.25, abs=0.08)
    assert memenvs.certify(ID, episodes=1, objects=2, bins=2, in_hand=0.5).ceiling == 3 / 8


@pytest.mark.parametrize(("layout_seed", "pairs"), [(None, 12), (3, 1)])
def test_a_low_rung_lies_in_a_corner_and_has_any_of_the_top_rungs_labels(layout_seed, pairs):
    env, _, state = started(LADDER, rung=3, layout_seed=layout_seed)
    labels = set()
    for seed in range(150):
        env.reset(seed=seed)
        assert np.flatnonzero(state.plan != WALL).tolist() == [0, 1, 7, 8]
        bins = tuple(state.plan[state.plan >= BIN] - BIN)
        assert state.ordered_bins[0] in bins
        labels.add(bins)
    assert len(labels) == pairs
