"""Our trained networks as players of many episodes, each with a random stream of its own."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box

from memenvs.engine.state import Array
from memenvs.evaluation.arenas import Stage
from memenvs.evaluation.certificate import on_every_rung
from memenvs.evaluation.drivers import play_batched
from memenvs.evaluation.origins import Origin
from memenvs.evaluation.results import Evaluation, scored, summarise
from memenvs.support.checks import checked_integer

BATCH = 256


class Network(Protocol):
    """A trained policy, ours or Stable-Baselines3's. Its state is tensors with the batch first."""

    @property
    def distribution(self) -> Any: ...

    def initial_state(self, batch: int) -> Any: ...

    def logits(self, observations: Any, state: Any, starts: Array) -> tuple[Array, Any]: ...

    def told(self, state: Any, actions: Array) -> Any:
        """The state, once these actions have been chosen."""


class Trained(NamedTuple):
    """A network, with how it was trained."""

    network: Network
    name: str
    spaces: tuple[Space[Any], Space[Any]]
    origin: Origin
    masks: bool
    notes: Mapping[str, Any]  # what a result says of its training, such as its aids
    greedy: bool = False  # it never samples


@runtime_checkable
class HasNetwork(Protocol):
    """An agent whose episodes can be played side by side."""

    def as_trained(self) -> Trained: ...

    def plays_as_trained(self) -> bool:
        """False where a subclass or a patch has changed how it acts."""


def score_network(
    trained: Trained,
    stage: Stage,
    seeds: range,
    *,
    greedy: bool = True,
    wipe_every: int | None = None,
    n_envs: int = BATCH,
) -> Evaluation:
    """Score a network with sampled actions, and with greedy ones. `n_envs` changes only speed.

    With `wipe_every`, the memory is emptied before every step whose number is a multiple of it.
    """
    if wipe_every is not None and wipe_every < 1:
        raise ValueError(f"memory can be wiped every 1 or more steps, not {wipe_every}")
    n_envs = checked_integer("n_envs", n_envs, 1, 2**24)
    check_spaces(trained, stage)
    modes = (trained.greedy, True) if greedy else (trained.greedy,)

    def measure(rung: Stage) -> Evaluation:
        with contextlib.closing(rung.arena(trained.masks)) as arena:
            played = {
                mode: play_batched(NetworkPlayer(trained, mode, wipe_every), arena, seeds, n_envs)
                for mode in dict.fromkeys(modes)
            }
        return summarise(*(scored(rung.id, played[mode]) for mode in modes))

    return on_every_rung(stage, measure)


def check_spaces(trained: Trained, stage: Stage) -> None:
    """Raise ValueError unless the network can play there."""
    for kind, own, other in zip(
        ("observation", "action"), trained.spaces, stage.spaces(), strict=True
    ):
        # Wrappers that scale or blur change a Box's bounds, which the network never reads.
        boxes = kind == "observation" and isinstance(own, Box) and isinstance(other, Box)
        if own.shape != other.shape if boxes else own != other:
            raise ValueError(f"the model's {kind} space is {own}, but the environment's is {other}")


def check_finite(outputs: Array) -> None:
    """An action picked from NaN would be scored as if the agent had forgotten."""
    if not np.isfinite(outputs).all():
        raise FloatingPointError(
            "the network's outputs are not finite; its memory may overflow in long episodes"
        )


class NetworkPlayer:
    """A `BatchPlayer`. `state` is the memory of the episodes that are under way."""

    def __init__(self, trained: Trained, greedy: bool, wipe_every: int | None) -> None:
        self.network, self.greedy, self.wipe_every = trained.network, greedy, wipe_every
        self.normaliser = trained.origin.normaliser

    def begin(self, seeds: range, team: int) -> None:
        self.seeds, self.team, self.time = np.array(seeds, np.uint64), team, 0
        self.state = self.network.initial_state(len(seeds) * team)

    def act(self, observations: Any, masks: Array | None) -> Any:
        distribution, time, rows = self.network.distribution, self.time, len(self.seeds) * self.team
        forgets = time % self.wipe_every == 0 if self.wipe_every else time == 0
        seen = self.normaliser(observations) if self.normaliser else observations
        logits, self.state = self.network.logits(seen, self.state, np.full(rows, forgets))
        check_finite(logits)
        uniforms = None
        if not self.greedy:
            uniforms = _uniforms(self.seeds, time, self.team * distribution.parts).reshape(rows, -1)
        self.time += 1
        actions = distribution.sample(logits, masks, uniforms)
        self.state = self.network.told(self.state, actions)
        return distribution.for_env(actions)

    def keep(self, rows: Array) -> None:
        self.seeds = self.seeds[rows[:: self.team]]
        self.state = tuple(part[rows] for part in self.state)


def _uniforms(seeds: Array, time: int, count: int) -> Array:
    """`count` numbers in [0, 1) for each episode, a function of its seed and the time alone."""
    counters = np.arange(time * count + 1, (time + 1) * count + 1, dtype=np.uint64)
    streams = _mix(_mix(seeds) ^ np.uint64(0x5851F42D4C957F2D))  # apart from the environment's
    bits = _mix(streams[:, None] + counters * np.uint64(0x9E3779B97F4A7C15))
    return np.asarray((bits >> np.uint64(11)) * 2.0**-53)


def _mix(bits: Array) -> Array:
    """SplitMix64's output function."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> np.uint64(31)))
