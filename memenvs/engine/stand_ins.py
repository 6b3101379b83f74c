"""A native batch holds no environment objects. These answer in their place, one for each slot."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from memenvs.engine.dials import dial_specs
from memenvs.engine.state import Array

# Alike in all slots, and read from the batch. Its `single_` form comes first, where it has one.
_SHARED = frozenset(
    {"observation_space", "action_space", "spec", "metadata", "render_mode"}
    | {"dials", "setup", "view", "suite", "life_is_over"}
)
_METHODS = frozenset({"render", "get_wrapper_attr", "has_wrapper_attr", "set_wrapper_attr"})


@dataclass(frozen=True)
class StandIn:
    """`owner` has `pool`, `_screen`, and `_added` for the attributes that a user sets."""

    owner: Any
    row: int
    team: int = 1  # rows of one slot of the pool

    def has_wrapper_attr(self, name: str) -> bool:
        return self._is_given(name) or name in self.owner._added.get(self.row, ())

    def get_wrapper_attr(self, name: str) -> Any:
        owner = self.owner
        if not self.has_wrapper_attr(name):
            raise AttributeError(
                f"the environments of a native batch have no {name!r}. For separate ones, use "
                "gym.make_vec(..., vectorization_mode='sync') or a DummyVecEnv of gym.make(...)"
            )
        if name in _SHARED:
            return getattr(owner, f"single_{name}" if hasattr(owner, f"single_{name}") else name)
        return getattr(self, name) if self._is_given(name) else owner._added[self.row][name]

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        dials = dial_specs(type(self.owner.dials)) if hasattr(self.owner, "dials") else ()
        if self._is_given(name) or any(name == dial.name for dial in dials):
            raise AttributeError(
                f"cannot set {name} on a native batch; make a new one with other dials"
            )
        if not (force or self.has_wrapper_attr(name)):
            return False
        self.owner._added.setdefault(self.row, {})[name] = value
        return True

    def render(self) -> Any:
        pool, screen = self.owner.pool, self.owner._screen
        if screen.mode == "human" and self.row:  # the one window shows the first slot
            return None
        drawable = screen.render(pool, 0) is not None
        return pool.draw(screen, self.row // self.team) if drawable else None

    def action_masks(self) -> Array:
        slot, member = divmod(self.row, self.team)
        masks = self.owner.batch.masks([slot])
        mask: Array = masks.reshape(self.team, -1)[member]
        return mask

    def _is_given(self, name: str) -> bool:
        owned = name in _SHARED or name == "action_masks"
        return hasattr(self.owner, name) if owned else name in _METHODS


def stand_ins(owner: Any, rows: Iterable[int], team: int = 1) -> list[StandIn]:
    """For these rows of a batch, which are counted as in a list."""
    return [StandIn(owner, range(owner.num_envs)[row], team) for row in rows]
