"""`memenvs record`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import gymnasium as gym
import tyro

from memenvs.cli.common import Id, Rung, Settings, family_of, id_and_dials, setup_of
from memenvs.support.checks import require

if TYPE_CHECKING:
    from memenvs.engine.players import Agent
    from memenvs.render.game import Game

MOST_STEPS = 3000  # a frame takes a third of a megabyte until the file is written


def main(
    id: Id,
    policy: Annotated[str, tyro.conf.arg(metavar="solver|memoryless|random|RUN_DIR")] = "solver",
    out: Path | None = None,
    seed: int = 0,
    settings: Settings = (),
    steps: int = 300,
    fps: float = 4.0,
    task: int | None = None,
    core: str | None = None,
    overwrite: bool = False,
    pretrained: bool = False,
    rung: Rung = None,
) -> None:
    """Write a GIF of one episode.

    Args:
        policy: A reference player, or the folder of a run.
        out: The GIF; <id>-<policy>.gif unless given.
        seed: The episode.
        steps: Stop after this many if the episode goes on.
        fps: Steps each second.
        task: In a lifelong suite, which task, from 0.
        core: For a run of your own core, my_file.py:MyCore.
        overwrite: Replace the GIF if it exists.
        pretrained: Instead of a policy, the trained agent that ships for this id.
    """
    from memenvs.baselines.reference.shipped import pretrained_folder
    from memenvs.engine.seeds import checked_seed
    from memenvs.support.files import write_atomically

    (env_id, dials), seed = id_and_dials(id, settings, rung), checked_seed(seed)
    if family_of(env_id) == "code":
        raise ValueError("no policy here writes code; record memenvs/OpaqueKnapsack-v0 instead")
    if not 1 <= steps <= MOST_STEPS:
        raise ValueError(f"--steps must be from 1 to {MOST_STEPS:,}, not {steps}")
    if not 0.1 <= fps <= 50:
        raise ValueError(f"--fps must be from 0.1 to 50, not {fps}")
    if pretrained:
        if policy != "solver":
            raise ValueError("give either --policy or --pretrained")
        policy, core = str(pretrained_folder(env_id, core)), None
    out = out or Path(f"{env_id.rpartition('/')[2]}-{Path(policy).resolve().name}.gif")
    if out.suffix.lower() != ".gif" or out.is_dir():
        raise ValueError(f"--out must name a file that ends in .gif, not {out}")
    if out.exists() and not overwrite:
        raise ValueError(f"{out} exists; choose another --out, or add --overwrite")
    require("render", "pygame", "PIL")
    from memenvs.render import film

    game, players = _cast(env_id, dials, task, policy, core, seed)
    write_atomically(out, film.to_gif(film.frames(game, players, steps), fps))
    if game.score is None:
        print(f"Wrote {out}: the first {steps} steps of a longer episode (see --steps).")
    else:
        print(f"Wrote {out}: score {game.score:.2f}.")


def _cast(
    env_id: str, dials: dict[str, Any], task: int | None, policy: str, core: str | None, seed: int
) -> tuple[Game, list[Agent]]:
    from memenvs.baselines.runs.policies import load_run
    from memenvs.engine.players import player_names
    from memenvs.engine.views import View
    from memenvs.evaluation.team_play import copies
    from memenvs.render.game import Game, reference_players

    setup = setup_of(env_id, {}, None)
    names = player_names(setup)
    if policy in names:
        if core is not None:
            raise ValueError("--core goes with a run folder as --policy")
        setup = setup_of(env_id, dials, task)
        return Game(setup, seed), reference_players(setup, policy, seed)
    agent = load_run(policy, names, core, False, seed)
    dials = agent.stage(env_id, dials).dials
    setup, view = setup_of(env_id, dials, task), agent.view or "array"
    spaces: Any = View(setup, view)
    offered = (spaces.observation_space(), spaces.action_space())
    player: Agent = agent
    if family_of(env_id) == "lifelong":
        with gym.make(env_id, view=view, **dials) as life:
            offered = (life.observation_space, life.action_space)
            player = _InSuite(agent, life.unwrapped, task or 0, len(setup.action_names))
    elif agent.config.masks:
        agent.mask_view = spaces
    if offered != tuple(agent.spaces):
        raise ValueError(
            f"{policy} was trained on {agent.id} with the spaces {tuple(agent.spaces)}, "
            f"and {env_id} at these dials has {offered}"
        )
    game = Game(setup, seed, view)
    return game, copies(player, len(game.observations)) if setup.team_shape else [player]


class _InSuite:
    """An agent that was trained on a suite's shared spaces, playing one of its tasks."""

    def __init__(self, agent: Agent, life: Any, task: int, actions: int) -> None:
        self._agent, self._task, self._actions = agent, task, actions
        self._interface = life.stream.interface

    def reset(self) -> None:
        self._agent.reset()

    def act(self, observation: Any) -> Any:
        return self._agent.act(self._interface.fit([observation], self._task)[0]) % self._actions
