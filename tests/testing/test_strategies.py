import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import find, given, settings
from hypothesis import strategies as st

from memenvs.engine.setup import Setup
from memenvs.testing import action_sequences, actions, dials

QUICK = settings(max_examples=15, deadline=None, database=None, derandomize=True)
SEARCH = settings(QUICK, max_examples=500)
MAZE = "memenvs/EndlessTMaze-Hard-v0"
SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.Box(np.float32([-1, 0.1, -np.inf]), np.float32([1, 0.1, np.inf])),
    spaces.Box(0, 1, (), np.float64),
    spaces.Box(0, 255, (40, 40, 3), np.uint8),
    spaces.Box(-np.inf, np.inf, (2,), np.int32),
    spaces.Box(0, 1, (2,), np.bool_),
    spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, -1], [0, 2]]),
    spaces.MultiBinary([2, 2]),
    spaces.Text(5, min_length=2),
    spaces.Tuple([spaces.Discrete(2), spaces.Dict(a=spaces.MultiBinary(1))]),
    spaces.OneOf([spaces.Discrete(2), spaces.Box(0, 1)]),
    spaces.Sequence(spaces.Discrete(2)),
    spaces.Sequence(spaces.Box(0, 1), stack=True),
    spaces.Graph(spaces.Box(0, 1), spaces.Discrete(2)),
]


@pytest.mark.parametrize("space", SPACES, ids=lambda space: type(space).__name__)
@QUICK
@given(st.data())
def test_actions_belong_to_their_space(space, data):
    action = data.draw(actions(space))
    assert action in space
    if isinstance(action, np.ndarray | np.generic) and space.dtype is not None:
        assert action.dtype == space.dtype


@QUICK
@given(action_sequences(spaces.Discrete(3), min_size=7, max_size=20))
def test_sequences_keep_their_sizes(sequence):
    assert 7 <= len(sequence) <= 20
    assert set(sequence) <= {0, 1, 2}


def test_sequences_reach_long_runs():
    def walks_far(sequence):
        return "2" * 30 in "".join(map(str, sequence))

    assert walks_far(find(action_sequences(spaces.Discrete(5)), walks_far, settings=SEARCH))


@QUICK
@given(dials(MAZE, max_steps=None), dials(MAZE, small=False))
def test_dials_are_valid_and_small_unless_asked(small, large):
    assert Setup(MAZE, small).dial_values == small
    assert Setup(MAZE, large).dial_values == large
    assert small["length"] <= 10 and small["max_steps"] is None


def test_dials_reach_constrained_and_large_settings():
    assert find(dials(MAZE), lambda d: (d["min_length"] or 0) > 5, settings=SEARCH)["length"] >= 6
    assert find(dials(MAZE, small=False), lambda d: d["length"] > 999, settings=SEARCH)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="did you mean 'length'"):
        dials(MAZE, lenght=3)
    with pytest.raises(TypeError, match="takes a space"):
        actions(3)
