"""The evaluation protocol, for any agent on any id."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from memenvs import registry
from memenvs.engine.players import ReferenceAgent
from memenvs.engine.seeds import checked_seed, episode_seeds
from memenvs.evaluation.agents import as_agent, is_sb3_model, mask_keyword
from memenvs.evaluation.arenas import Wrapper, describe_wrappers
from memenvs.evaluation.certificate import on_every_rung, task_notes
from memenvs.evaluation.drivers import play as play
from memenvs.evaluation.drivers import play_singly
from memenvs.evaluation.identity import preset_dials
from memenvs.evaluation.networks import HasNetwork, score_network
from memenvs.evaluation.origins import Origin
from memenvs.evaluation.results import (
    RESULT_FILE,
    Evaluation,
    result_record,
    scored,
    summarise,
    usual_episodes,
)
from memenvs.registry import is_task
from memenvs.support.checks import checked_flag, checked_integer
from memenvs.support.files import PathLike
from memenvs.support.guard import locked, refuse_other_work
from memenvs.support.records import as_json, write_stored

# The default of arguments that may be dials too, where even None and False are values.
_LEFT_OUT: Any = object()


def evaluate(
    agent: Any,
    id: str,
    out: PathLike | None = None,
    seed: int | None = _LEFT_OUT,
    steps: int | None = _LEFT_OUT,
    tuning: bool = _LEFT_OUT,
    *,
    wrappers: Sequence[Wrapper] | None = _LEFT_OUT,
    view: str | None = None,
    episodes: int | None = None,
    name: str | None = None,
    **dials: Any,
) -> Evaluation:
    """Score an agent on the fixed evaluation episodes of any Gymnasium id, or on the tuning ones.

    The agent has `reset()` and `act(observation)`, or Stable-Baselines3's `predict`, which plays
    sampled and then greedy actions. Either gets masks if it has a parameter `action_mask` or
    `action_masks`. On a multi-agent id each member of the team is a copy of the agent.

    It plays 1,000 episodes unless told otherwise. On a ladder with no `rung` it plays 200 on every
    rung, and the result also has `height` and `rungs`.

    An agent that knows what it was trained on plays those dials and that view, unless others are
    given. One that was trained behind wrappers is refused until `wrappers` says how it should play.

    `wrappers` are classes or functions of the environment, the innermost first. With `out`, that
    folder gets a `result.json` for `memenvs report`, labelled with `name` and with the `seed` and
    `steps` of the training run; an existing result is never replaced. Other keywords are dials,
    and so are `seed`, `steps`, `tuning` and `wrappers` if the task has a dial of that name.
    """
    env_id = registry.resolve(id)
    seed = _unless_dial("seed", seed, None, env_id, dials)
    steps = _unless_dial("steps", steps, None, env_id, dials)
    tuning = checked_flag("tuning", _unless_dial("tuning", tuning, False, env_id, dials))
    wrappers = _unless_dial("wrappers", wrappers, None, env_id, dials)
    seed = None if seed is None else checked_seed(seed)
    steps = None if steps is None else checked_integer("steps", steps, 0, 2**63)

    trained = agent.as_trained() if isinstance(agent, HasNetwork) else None
    origin = trained.origin if trained else _origin(agent)
    predicts = not (hasattr(agent, "act") and hasattr(agent, "reset"))
    if (view or origin.view) is None and is_task(env_id) and (trained or predicts):
        view = "array"
    stage = origin.stage(env_id, dials, view, [wrappers] if callable(wrappers) else wrappers)
    episodes = usual_episodes(env_id, stage.dials, episodes)
    seeds = episode_seeds(episodes, tuning)
    with contextlib.closing(stage.make_bare()) as bare:
        described, digest = describe_wrappers(bare, stage.wrappers)
    with _new_result(out) as path:
        if trained and agent.plays_as_trained():
            evaluation = score_network(trained, stage, seeds)
        else:
            actions, modes = stage.spaces()[1], (False, True) if predicts else (False,)
            agents = [as_agent(agent, actions, greedy, origin.normaliser) for greedy in modes]
            evaluation = on_every_rung(
                stage,
                lambda at: summarise(*(scored(env_id, play_singly(a, at, seeds)) for a in agents)),
            )
        if path is not None:
            own = isinstance(agent, ReferenceAgent)
            asks = own or mask_keyword(agent.predict if predicts else agent.act) is not None
            record = result_record(
                evaluation,
                agent=name
                or (trained.name if trained else agent.name if own else type(agent).__name__),
                env_id=env_id,
                dials=as_json(stage.dials),
                view=stage.view,
                masks=(trained.masks if trained else asks) and stage.offers_masks(),
                wrappers=described,
                tuning=tuning,
            )
            labels = {"seed": seed, "steps": steps}
            record |= trained.notes if trained else {}
            record |= {key: value for key, value in labels.items() if value is not None}
            record |= task_notes(env_id, stage.dials, episodes, tuning)
            record["code"] |= {"wrappers": digest} if digest else {}
            write_stored("result", path, record)
    return evaluation


def _origin(agent: Any) -> Origin:
    if isinstance(agent, ReferenceAgent):
        return Origin(id=agent.setup.id, dials=agent.setup.dial_values, view=agent.view)
    if is_sb3_model(agent):
        from memenvs.evaluation.sb3 import origin_of_model  # it imports torch

        return origin_of_model(agent)
    return Origin()


def _unless_dial(name: str, value: Any, default: Any, env_id: str, dials: dict[str, Any]) -> Any:
    """An argument's value. If the task has a dial of its name, the value goes into `dials`."""
    if value is _LEFT_OUT:
        return default
    if name not in preset_dials(env_id):
        return value
    dials[name] = value
    return default


@contextlib.contextmanager
def _new_result(out: PathLike | None) -> Iterator[Path | None]:
    """The path of a result that does not exist yet, locked from before the first episode."""
    if out is None:
        yield None
        return
    with locked(out) as folder:
        if (folder / RESULT_FILE).exists():
            raise FileExistsError(
                f"{out} already holds a result; remove it or choose another folder"
            )
        refuse_other_work(folder, "an evaluation")  # a result would mark that as finished
        yield folder / RESULT_FILE
