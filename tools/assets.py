"""Draw the pictures in assets/: `python -m tools.assets [NAME...]`.

Each task gets one GIF for all its versions: of its reference agent if one ships, else of the
solver. overview.png shows a few tasks at a glance, and pixels.png the pixel views.
"""

from __future__ import annotations

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from memenvs import registry
from memenvs.baselines.reference.shipped import AGENTS, pretrained_folder
from memenvs.baselines.runs.agents import load_agent
from memenvs.engine.setup import Setup
from memenvs.render import drawing, film, style
from memenvs.render.backend import pygame
from memenvs.render.game import Game, reference_players
from memenvs.render.lettering import write
from memenvs.render.scenes import scene_of
from memenvs.support.files import write_atomically
from memenvs.tasks.rewriting.stale_facts.rules import ASK_PREMISE
from tools.scores import built_in_ids

FOLDER = Path(__file__).parents[1] / "assets"
MOST_BYTES = 5_000_000


class Clip(NamedTuple):
    seed: int = 1
    steps: int = 60
    per_second: float = 3.0
    skipped: int = 0  # steps before the first frame


READING = 0.8  # steps each second, where there are sentences to read
CLIPS = {
    "ColorCubes": Clip(per_second=2),
    "StaleFacts": Clip(steps=30, per_second=READING),
    "MemoryChain": Clip(per_second=6),
    "Ballet": Clip(steps=120, per_second=5),
    "WordLearning": Clip(steps=80, per_second=1.5),
    "OrderRecall": Clip(per_second=2),
    "ScavengerMaze": Clip(steps=80, per_second=5),
    "TreasureHunt": Clip(steps=30, per_second=READING),
    "Cleaning": Clip(steps=18, per_second=READING),
    "Cooking": Clip(steps=30, per_second=READING),
    "Chronicle": Clip(steps=1, per_second=0.25, skipped=100),
    "OpaqueKnapsack": Clip(per_second=2),
    "LifelongPathfinding": Clip(steps=60, per_second=4),
    "CueRelay": Clip(steps=80),
    "Distraction": Clip(steps=18),
    "KeyedRecall": Clip(per_second=1.5),
    "SplitRecall": Clip(steps=20, per_second=1.5),
    "Overwrite": Clip(steps=14, per_second=1.5, skipped=40),
    "ShellGame": Clip(per_second=READING),
    "Cycles": Clip(per_second=READING),
    "SelectiveCopy": Clip(steps=14, per_second=2, skipped=18),
    "Tally": Clip(per_second=2),
}
# For each task of the overview, what makes a telling moment of its state.
OVERVIEW: dict[str, Callable[[Any], bool]] = {
    "EndlessTMaze": lambda state: state.passed == 2 and state.position == 7,
    "ColorCubes": lambda state: (
        state.collected >= 2
        and state.jumped >= 0
        and state.agent not in (state.jumped_from, *state.cells)
    ),
    "StaleFacts": lambda state: (
        state.answered >= 4 and state.kind == ASK_PREMISE and state.asked_void
    ),
    "ScavengerMaze": lambda state: state.reached >= 6 and state.elapsed % 20 == 0,
}


def default_ids() -> dict[str, str]:
    """The first default id of each task, by its name."""
    entries = map(registry.entry, built_in_ids())
    return {entry.name: entry.id for entry in entries if not (entry.preset or entry.version)}


def cast(name: str) -> tuple[str, bool]:
    """The id of a task's GIF, and whether a trained agent plays it."""
    first = default_ids()[name]
    for env_id in (*registry.newer_versions(first), first):
        if (AGENTS / env_id.removeprefix("memenvs/")).exists():
            return env_id, True
    is_probe = registry.entry(first).family == "probe"  # the exam has its newest version
    return registry.resolve(name) if is_probe else first, False


def clip(name: str) -> bytes:
    env_id, trained = cast(name)
    setup = Setup(env_id)
    seed, steps, per_second, skipped = CLIPS.get(setup.task.name, Clip())
    game, players = Game(setup, seed), reference_players(setup, "solver", seed)
    if trained:
        players = [load_agent(pretrained_folder(env_id), seed=seed)]
    for _ in range(skipped):
        game.step(game.choices(players))
    return film.to_gif(film.frames(game, players, steps), per_second)


def telling_moment(name: str) -> Game:
    setup = Setup(default_ids()[name])
    for seed in range(1, 100):
        game, players = Game(setup, seed), reference_players(setup, "solver", seed)
        while game.score is None:
            if OVERVIEW[name](game.state()):
                return game
            game.step(game.choices(players))
    raise LookupError(f"{name} never comes to the moment that the overview shows")


def overview() -> bytes:
    """A column for each task: what the agent sees, above what is there."""
    margin, header = drawing.MARGIN, 48
    width, height = drawing.panel_areas(2)[0].size
    size = (len(OVERVIEW) * (width + margin) + margin, header + 2 * (height + margin))
    surface = pygame.Surface(size, depth=32)
    surface.fill(style.PAGE)
    for column, name in enumerate(OVERVIEW):
        game = telling_moment(name)
        left = margin + column * (width + margin)
        write(surface, name, 26, center=(left + width // 2, header // 2 + 2))
        for row, panel in enumerate(game.picture().panels):
            area = pygame.Rect(left, header + row * (height + margin), width, height)
            drawing.draw_panel(surface, panel, area)
    return _png(surface)


def pixel_views() -> bytes:
    """The first observation of each task that has a pixel view, at three times its size."""
    setups = [Setup(env_id) for env_id in default_ids().values()]
    setups = [setup for setup in setups if scene_of(setup).stencil is not None]
    across, cell = 6, (148, 216)
    surface = pygame.Surface((across * cell[0], -(-len(setups) // across) * cell[1]), depth=32)
    surface.fill(style.PAGE)
    for index, setup in enumerate(setups):
        image = Game(setup, 1, "pixels").observations[0].repeat(3, axis=0).repeat(3, axis=1)
        sprite = pygame.surfarray.make_surface(image.swapaxes(0, 1))
        middle, top = index % across * cell[0] + cell[0] // 2, index // across * cell[1]
        write(surface, registry.entry(setup.id).title, 14, midtop=(middle, top + 8))
        surface.blit(sprite, sprite.get_rect(midtop=(middle, top + 28)))
    return _png(surface)


def _png(surface: pygame.Surface) -> bytes:
    out = io.BytesIO()
    Image.fromarray(drawing.to_array(surface)).save(out, "PNG", optimize=True)
    return out.getvalue()


def main(names: list[str]) -> None:
    stills = {"overview": overview, "pixels": pixel_views}
    for name in names or [*stills, *default_ids()]:
        path = FOLDER / f"{name}.{'png' if name in stills else 'gif'}"
        write_atomically(path, stills[name]() if name in stills else clip(name))
        print(f"{path.name:<26}{path.stat().st_size:>10,} bytes", flush=True)
    total = sum(path.stat().st_size for path in FOLDER.iterdir())
    if total > MOST_BYTES:
        sys.exit(f"assets/ holds {total:,} bytes, and the limit is {MOST_BYTES:,}")


if __name__ == "__main__":
    main(sys.argv[1:])
