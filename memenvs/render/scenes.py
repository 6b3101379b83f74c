"""A scene: how a task looks. The task declares it, so nothing here knows any task."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from memenvs.engine import Observation
from memenvs.engine.setup import Setup
from memenvs.render import generic, style
from memenvs.render.blocks import Block, Board
from memenvs.render.stencil import Stencil
from memenvs.support.plugins import load


@dataclass(frozen=True)
class Scene:
    """How one task looks. A part that is left out shows the task's raw numbers.

    `seen(setup, observation)` and `truth(setup, state)` each return a list of blocks, and find the
    dials in `setup.dials`. Only `truth` gets the state, so nothing else can leak it.
    """

    seen: Callable[[Setup, Observation], list[Block]] = generic.seen  # a team's has a row each
    truth: Callable[[Setup, Any], list[Block]] = generic.truth
    stencil: Callable[[Setup], Stencil] | None = generic.stencil  # the pixel view, if it has one


def scene_of(setup: Setup) -> Scene:
    """The scene that the task declares, or the generic one."""
    declared = setup.task.scene
    scene = load(declared) if isinstance(declared, str) else declared or Scene()
    if not isinstance(scene, Scene):
        raise TypeError(f"{setup.task.name}'s scene must be a Scene, not {type(scene).__name__}")
    return scene


def checked(blocks: Sequence[Block]) -> list[Block]:
    """What a scene returned, or an error that says why it cannot be drawn."""
    if not isinstance(blocks, list) or not all(isinstance(block, Block) for block in blocks):
        raise TypeError(
            "a scene must return a list of blocks, such as cards(...), Text or Meter, "
            f"not {blocks!r:.80}"
        )
    boards = (block for block in blocks if isinstance(block, Board))
    for tile in (tile for board in boards for row in board.rows for tile in row):
        if tile is not None and tile.shape is not None and tile.shape not in style.SHAPES:
            raise ValueError(f"unknown shape {tile.shape!r}; choose from {', '.join(style.SHAPES)}")
    return blocks
