"""The adapters' link to drawing code, which is loaded on first use and never pickled."""

from __future__ import annotations

from typing import Any, Protocol

import gymnasium as gym

from memenvs.engine.setup import Setup
from memenvs.engine.state import Array
from memenvs.support.plugins import load

RENDER_MODES = ("human", "rgb_array", "ansi")
RENDER_FPS = 4


def render_metadata() -> dict[str, Any]:
    """A new dictionary each time, since Gymnasium's vector classes write into it."""
    return {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}


class Drawable(Protocol):
    """Slots that can be drawn once they have been reset."""

    @property
    def started(self) -> bool: ...

    def draw(self, screen: Screen, slot: int) -> Any: ...


class Screen:
    """Renders slots in one mode."""

    def __init__(self, mode: str | None) -> None:
        if mode is not None and mode not in RENDER_MODES:
            allowed = ", ".join(map(repr, RENDER_MODES))
            raise ValueError(f"render_mode must be one of {allowed} or None, not {mode!r}")
        self.mode = mode
        self._renderer: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Screen, (self.mode,)

    def render(self, pool: Drawable, count: int) -> tuple[Any, ...] | None:
        """Frames or strings of the first `count` slots. A window shows the first slot."""
        if self.mode is None:
            gym.logger.warn("render() does nothing unless the environment has a render_mode")
            return None
        if not pool.started:
            raise gym.error.ResetNeeded("call reset before render")
        if self.mode == "human":
            pool.draw(self, 0)
            return None
        return tuple(pool.draw(self, slot) for slot in range(count))

    def render_first(self, pool: Drawable) -> Any:
        """What `render` gives for the first slot alone."""
        frames = self.render(pool, 1)
        return frames[0] if frames else None

    def draw(self, setup: Setup, observation: Array, state: Any) -> Any:
        """One environment's frame or string."""
        if self._renderer is None:
            self._renderer = load("memenvs.render.renderer:Renderer")(self.mode)
        return self._renderer.render(setup, observation, state)

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None
