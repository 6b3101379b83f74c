"""From anything that plays to an agent, with `reset()` and `act(observation)`."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from memenvs.engine.players import Agent


def as_agent(
    player: Any,
    action_space: spaces.Space[Any],
    greedy: bool = False,
    see: Callable[[Any], Any] | None = None,
) -> Agent:
    """An agent as it is, or a model with Stable-Baselines3's `predict` as one.

    Such a model is shown what `see` makes of each observation.
    """
    if hasattr(player, "act") and hasattr(player, "reset"):
        agent: Agent = player
        return agent
    if hasattr(player, "predict"):
        single_values = isinstance(action_space, spaces.Discrete | spaces.Text)
        return Predictor(player, greedy, single_values, see)
    raise TypeError(
        f"an agent needs reset() and act(observation), or SB3's predict(), not {player!r:.80}"
    )


def is_sb3_model(thing: Any) -> bool:
    """Asking does not import torch: without Stable-Baselines3 loaded, there is no such model."""
    sb3 = sys.modules.get("stable_baselines3.common.base_class")
    return sb3 is not None and isinstance(thing, sb3.BaseAlgorithm)


def mask_keyword(method: Callable[..., Any]) -> str | None:
    """The name under which a method takes action masks, if it does.

    `**keywords` does not count: they are often handed on to a model that would refuse masks.
    """
    try:
        names = inspect.signature(method).parameters
    except ValueError:  # compiled methods may have no signature
        return None
    return next((name for name in ("action_masks", "action_mask") if name in names), None)


def asker(agent: Agent) -> Callable[[Any, Callable[[], Any]], Any]:
    """`ask(observation, mask)`, where `mask()` is called only for an agent that takes one."""
    act: Any = agent.act
    keyword = mask_keyword(act)
    if keyword and not (isinstance(agent, Predictor) and agent.keyword is None):
        return lambda observation, mask: act(observation, **{keyword: mask()})
    return lambda observation, mask: act(observation)


class Predictor:
    """A model with `predict`, and the state that it handed back."""

    def __init__(
        self,
        model: Any,
        greedy: bool,
        single_values: bool = False,
        see: Callable[[Any], Any] | None = None,
    ) -> None:
        self._see = see
        self.model, self._greedy, self._single_values = model, greedy, single_values
        self.keyword = mask_keyword(model.predict)
        self.reset()

    def reset(self) -> None:
        self.state: Any = None
        self._starting = True

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        action = self.ask(self._see(observation) if self._see else observation, 1, action_mask)
        return np.asarray(action).item() if self._single_values else action

    def ask(self, observations: Any, count: int, masks: Any = None) -> Any:
        """The actions for `count` episodes that began together."""
        answer = self.model.predict(
            observations,
            state=self.state,
            episode_start=np.full(count, self._starting),
            deterministic=self._greedy,
            **({self.keyword: masks} if self.keyword and masks is not None else {}),
        )
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise ValueError(f"predict must return (actions, state), not {answer!r:.80}")
        self.state, self._starting = answer[1], False
        return answer[0]
