"""Hypothesis strategies: actions of any standard space, and valid dials of our tasks."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np
from gymnasium import spaces

from memenvs.engine.dials import DialSpec, dial_specs
from memenvs.engine.setup import Setup
from memenvs.support.checks import require

require("testing", "hypothesis")

from hypothesis import strategies as st  # noqa: E402
from hypothesis.extra import numpy as arrays  # noqa: E402

_MOST_DRAWN_NUMBERS = 256  # a larger array is sampled from one drawn seed
_LONGEST_TEXT = 100
_SMALL_TIME_LIMIT = 60


def actions(space: spaces.Space[Any]) -> st.SearchStrategy[Any]:
    """Members of a Gymnasium space, with the space's own dtype. They shrink towards zero.

    Unbounded boxes give finite numbers. A space of an unknown kind gives its own samples.
    """
    if isinstance(space, spaces.Discrete):
        first = int(space.start)
        return st.integers(first, first + int(space.n) - 1).map(np.dtype(space.dtype).type)
    if isinstance(space, spaces.Box):
        return _between(space, space.low, space.high)
    if isinstance(space, spaces.MultiDiscrete):
        return _between(space, space.start, space.start + space.nvec - 1)
    if isinstance(space, spaces.MultiBinary):
        return _between(space, np.zeros(space.shape, np.int8), np.ones(space.shape, np.int8))
    if isinstance(space, spaces.Text):
        longest = min(space.max_length, space.min_length + _LONGEST_TEXT)
        return st.text(sorted(space.character_set), min_size=space.min_length, max_size=longest)
    if isinstance(space, spaces.Tuple):
        return st.tuples(*map(actions, space.spaces))
    if isinstance(space, spaces.Dict):
        return st.fixed_dictionaries({key: actions(part) for key, part in space.spaces.items()})
    if isinstance(space, spaces.OneOf):
        return st.one_of(
            *(st.tuples(st.just(np.int64(i)), actions(part)) for i, part in enumerate(space.spaces))
        )
    if isinstance(space, spaces.Sequence) and not space.stack:
        return st.lists(actions(space.feature_space), max_size=8).map(tuple)
    if not isinstance(space, spaces.Space):
        raise TypeError(f"actions takes a space, such as env.action_space, not {space!r:.80}")
    return _samples(space)


def action_sequences(
    space: spaces.Space[Any], *, min_size: int = 0, max_size: int = 200
) -> st.SearchStrategy[list[Any]]:
    """Lists of actions, made of short patterns that repeat.

    Independent draws seldom walk down a corridor or go round a loop; repeats do.
    """
    if not 0 <= min_size <= max_size:
        raise ValueError(f"sizes must obey 0 <= min_size <= max_size, not {min_size}, {max_size}")
    pattern = st.lists(actions(space), min_size=1, max_size=4)
    repeats = st.just(1) | st.integers(1, max(1, max_size // 2))

    def unroll(runs: list[tuple[list[Any], int]]) -> list[Any]:
        sequence = [action for repeated, count in runs for action in repeated * count]
        sequence += sequence[-1:] * (min_size - len(sequence))
        return [copy.deepcopy(action) for action in sequence[:max_size]]

    return st.lists(st.tuples(pattern, repeats), min_size=min(1, min_size)).map(unroll)


def dials(id: str, *, small: bool = True, **fixed: Any) -> st.SearchStrategy[dict[str, Any]]:
    """Valid settings of every dial of a task, as keywords for `gym.make(id, **dials)`.

    With `small`, numbers stay below about twice their Easy values, so that episodes are quick;
    otherwise they cover their whole range. Keywords pin dials, as in `max_steps=None`. Examples
    shrink towards the Easy preset.
    """
    setup = Setup(id)
    task = setup.task
    easy = task.dials(**task.presets.get("Easy", {}))
    specs = dial_specs(task.dials)
    try:
        start = Setup(id, {spec.name: getattr(easy, spec.name) for spec in specs} | fixed)
    except ValueError:  # the pinned dials may still fit the id's own
        start = Setup(id, fixed)
    choices = {
        spec.name: _dial_values(spec, getattr(easy, spec.name), small)
        for spec in specs
        if spec.name not in fixed and (spec.kind is not str or spec.choices)
    }

    @st.composite
    def walk(draw: st.DrawFn) -> dict[str, Any]:
        # Turning one dial at a time and undoing a refused turn never discards an example,
        # however tightly the dials constrain each other. The second round frees blocked ones.
        values = start.dial_values
        turned = [name for name in draw(st.permutations(list(choices))) if draw(st.integers(0, 3))]
        wanted = {name: draw(choices[name]) for name in turned}
        for name in turned * 2:
            try:
                task.dials(**values | {name: wanted[name]})
            except ValueError:
                continue
            values[name] = wanted[name]
        return values

    return walk()


def _dial_values(spec: DialSpec, easy: Any, small: bool) -> st.SearchStrategy[Any]:
    values: st.SearchStrategy[Any]
    if spec.kind is bool:
        values = st.booleans()
    elif spec.kind is str:
        values = st.sampled_from(list(spec.choices or ()))
    else:
        high = spec.high
        if small:
            usual = _SMALL_TIME_LIMIT if spec.name == "max_steps" else 2 * (easy or 4)
            high = min(high, max(spec.low + 4, usual, 0))
        whole = spec.kind is int
        values = st.integers(spec.low, int(high)) if whole else st.floats(spec.low, high)
    # Endless settings run to a long default time limit, but they are part of what is valid.
    return st.none() | values if spec.optional else values


def _between(space: spaces.Space[Any], low: Any, high: Any) -> st.SearchStrategy[Any]:
    dtype, shape = np.dtype(space.dtype), space.shape or ()
    if math.prod(shape) > _MOST_DRAWN_NUMBERS:
        return _samples(space)

    def number(least: Any, most: Any) -> st.SearchStrategy[Any]:
        if dtype.kind != "f":
            return st.integers(int(least), int(most))
        largest = float(np.finfo(dtype).max)
        return arrays.from_dtype(
            dtype,
            min_value=max(float(least), -largest),
            max_value=min(float(most), largest),
            allow_nan=False,
        )

    numbers = st.tuples(*map(number, np.ravel(low), np.ravel(high)))
    return numbers.map(lambda drawn: np.array(drawn, dtype).reshape(shape))


def _samples(space: spaces.Space[Any]) -> st.SearchStrategy[Any]:
    own = copy.deepcopy(space)  # so that the user's space keeps its random state

    def sample(seed: int) -> Any:
        own.seed(seed)
        return own.sample()

    return st.integers(0, 2**31 - 1).map(sample)
