"""The wrappers of an evaluation, and what its result records of them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import gymnasium as gym

from memenvs.support.code import code_digest
from memenvs.support.records import as_json

Wrapper: TypeAlias = Callable[[Any], Any]  # a class, or any function from environment to wrapper


def wrap(env: Any, wrappers: Sequence[Wrapper]) -> Any:
    """The environment inside these wrappers, of which the first is innermost."""
    for wrapper in wrappers:
        if isinstance(wrapper, gym.Env) or not callable(wrapper):
            raise TypeError(
                "a wrapper is given as a class or a function of the environment, such as "
                f"functools.partial(Flicker, probability=0.2), not {wrapper!r:.80}"
            )
        if not isinstance(env := wrapper(env), gym.Env):
            raise TypeError(f"the wrapper {wrapper!r:.80} returned no Gymnasium environment")
    return env


def describe_wrappers(env: Any, wrappers: Sequence[Wrapper]) -> tuple[list[Any], str | None]:
    """The name and arguments of each wrapper, and a digest of those that the user wrote."""
    described: list[Any] = []
    code: list[Any] = []
    for wrapper in wrappers:
        inner, env = env, wrap(env, [wrapper])
        given = wrapper.keywords if isinstance(wrapper, functools.partial) else {}
        layer, place = env, len(described)
        while layer is not inner and isinstance(layer, gym.Wrapper):  # a function may add several
            # Without Gymnasium's record of the arguments, a new wrapper's attributes stand in.
            known = getattr(layer, "_saved_kwargs", None)
            arguments = _attributes(layer) | given if known is None else known
            described.insert(place, {"name": type(layer).__name__, "arguments": arguments})
            code += [type(layer), *filter(callable, arguments.values())]
            layer = layer.env
    own = [part for part in code if not _module(part).startswith(("gymnasium", "numpy"))]
    return as_json(described), code_digest(*own)


def _attributes(layer: Any) -> dict[str, Any]:
    inherited = vars(gym.Wrapper(layer.env))
    return {
        name: value
        for name, value in vars(layer).items()
        if name not in inherited and isinstance(value, int | float | str | tuple)
    }


def _module(thing: Any) -> str:
    return str(getattr(thing, "__module__", ""))
