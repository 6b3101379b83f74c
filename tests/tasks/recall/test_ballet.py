import numpy as np
import pytest

import memenvs
from memenvs.tasks.recall.ballet.players import scene_in
from memenvs.tasks.recall.ballet.rules import DANCES, HOME, ROUTINES, STEPS, WAIT
from tests.tasks.recall.support import assert_hidden, solved, started

ID = "memenvs/Ballet-v0"
NORTH, NORTHEAST, EAST, SOUTHEAST, SOUTH, SOUTHWEST, WEST, NORTHWEST = range(8)


def staged(**settings):
    """The east dancer goes up and down, then the north one circles, and the first is wanted."""
    env, _, state = started(ID, dancers=2, delay=2, moves=4, **settings)
    state.spots[:2] = EAST, NORTH
    state.dances[:2] = 2, 0
    state.target = 0
    return env


def test_one_episode_step_by_step():
    env = staged()
    scenes = [scene_in(env.batch.look()[0])]
    for _ in range(10):
        observation, reward, terminated, _, info = env.step(EAST)  # ignored during the show
        assert (reward, terminated) == (0, False)
        scenes.append(scene_in(observation))
    assert [scene.places[EAST] for scene in scenes] == [1, 4, 7, 4, 4, 4, 4, 4, 4, 4, 4]
    assert [scene.places[NORTH] for scene in scenes] == [4, 4, 4, 4, 4, 1, 2, 5, 8, 4, 4]
    assert [scene.dance for scene in scenes] == [None] * 10 + [2]
    assert {(scene.row, scene.column) for scene in scenes} == {(4, 4)}
    assert info["action_mask"].tolist() == [1] * 8 + [0]
    walk = [env.step(action) for action in (EAST, WAIT, NORTHEAST, SOUTHEAST)]
    assert [scene_in(step[0])[1:3] for step in walk] == [(4, 5), (4, 5), (3, 6), (4, 7)]
    assert [step[1:3] for step in walk] == [(0, False)] * 3 + [(1, True)]
    assert walk[-1][-1]["is_success"] and walk[-1][-1]["score"] == 1


def test_the_wrong_dancer_loses_and_an_empty_spot_or_the_edge_does_nothing():
    env = staged()
    *_, (observation, _, terminated, _, info) = map(env.step, [WAIT] * 10 + [WEST] * 6)
    assert scene_in(observation)[1:3] == (4, 0) and not terminated
    assert info["action_mask"].tolist() == [1, 1, 1, 1, 1, 0, 0, 0, 0]
    *_, (_, reward, terminated, _, info) = map(env.step, [NORTHEAST] * 3 + [EAST])
    assert (reward, terminated, info["score"], info["is_success"]) == (0, True, 0, False)


def test_the_same_episode_in_words():
    env = staged(view="text")
    texts = [env.step("watch")[0] for _ in range(10)]
    assert texts[1] == "The dancers' spots are north and east. The east dancer's pose is down."
    assert texts[-1].endswith("row 5, column 5. Go to the dancer that did the up and down.")
    assert [env.step(text)[1] for text in ("go north-east", "SE", "east")] == [0, 0, 1]
    assert "up and down: up, home, down, home" in env.setup.words.instructions()


def test_dances_stay_by_their_spot_return_home_and_differ_within_four_moves():
    for moves in DANCES.values():
        path = np.cumsum(STEPS[[int(move) for move in moves]], axis=0)
        assert len(path) == 16 and np.abs(path).max() == 1 and not path[-1].any()
    assert len({tuple(routine[routine != HOME]) for routine in ROUTINES[:, :4]}) == 13


@pytest.mark.parametrize("delay", [1, 16, 48])
def test_delay_is_the_gap_between_a_last_move_and_what_follows(delay):
    scenes = [scene_in(observation) for observation in solved(ID, dancers=4, delay=delay)[0]]
    places = np.array([[HOME] * 4] + [list(scene.places.values()) for scene in scenes])
    moves = [np.flatnonzero(np.diff(places[:, dancer])) for dancer in range(4)]
    moves.sort(key=min)
    naming = next(frame for frame, scene in enumerate(scenes) if scene.dance is not None)
    follows = [frames[0] for frames in moves[1:]] + [naming]
    assert [len(frames) for frames in moves] == [16] * 4
    assert [after - frames[-1] for frames, after in zip(moves, follows, strict=True)] == [delay] * 4
    assert naming == 4 * (15 + delay)  # as published


def test_the_target_is_hidden_during_the_show():
    def retarget(state):
        state.target = 1

    assert_hidden(staged(), retarget, [NORTH] * 9)


def test_who_did_what_is_hidden_after_the_show():
    def swap(state):
        state.spots[:2] = NORTH, EAST

    env = staged()
    for _ in range(9):
        env.step(WAIT)
    assert_hidden(env, swap, [WAIT, EAST, EAST, NORTH, WEST])


def test_the_solver_walks_round_other_dancers_from_anywhere():
    for seed in range(30):
        env, observation, state = started(ID, seed, dancers=8, delay=1, moves=4)
        state.row, state.column = seed % 9, 0
        agent, info = memenvs.solver(ID, dancers=8, delay=1, moves=4), {}
        while "score" not in info:
            observation, _, _, _, info = env.step(agent.act(observation))
        assert info["is_success"]


def test_partial_memories_fall_short_with_many_dancers():
    found = memenvs.certify(ID, episodes=150, dancers=8, delay=1)
    assert found.solver == 1
    assert found.controls["last_dance"] == pytest.approx(2 / 8, abs=0.1)
    assert 0.6 < found.controls["orderless"] < 0.95


def test_too_few_dances_are_refused():
    with pytest.raises(ValueError, match=r"repertoire must be at least dancers \(5\), not 4"):
        started(ID, dancers=5, repertoire=4)
