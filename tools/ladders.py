"""Try out and certify a task's ladder: `python -m tools.ladders COMMAND NAME [key=value ...]`.

try    Its players on a few tuning episodes of each rung. Takes episodes=, first= and players=a,b.
store  Measure and store every rung's certificate.
start  The CPU seconds of PPO until half of the copies have left the lowest rung. Takes core=,
       seed= and PPO's settings.
climb  PPO's height on tuning episodes. Takes those, and steps=, top=, pace= and rule=, which is
       alone (as the id climbs), together, upwards or mixed.
speed  Steps a CPU second while it climbs, over those of its top rung. Takes num_envs=.
"""

from __future__ import annotations

import ast
import sys
import time
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

import memenvs
from memenvs import registry
from memenvs.baselines.results.ladders import study_of
from memenvs.baselines.results.published import RESULTS, publish
from memenvs.baselines.results.records import References, Results, Run
from memenvs.engine.ladders import PACE
from memenvs.engine.layout import RISE
from memenvs.engine.players import player_names
from memenvs.engine.setup import Setup, ladder
from memenvs.evaluation.certificate import PLAYERS, reference_results
from memenvs.evaluation.results import RUNG_EPISODES

REPLAYED = 2  # the first episodes of each rung, which a test plays again
PPO: dict[str, Any] = {"core": "gru", "seed": 100, "n_envs": 128, "n_epochs": 1, "gamma": 0.99}
PPO |= {"gae_lambda": 0.7, "ent_coef": 0.03, "learning_rate": 0.006, "muon_scale": 0.3}


def replay(rung: Setup, player: str) -> list[float]:
    """What ties a stored certificate to today's rules and players."""
    found = reference_results(rung.id, rung.dial_values, REPLAYED, players=[player])[player]
    return [round(found.score, 6), round(found.mean_return, 6), found.mean_length]


def describe(rung: Setup, scores: Mapping[str, float]) -> str:
    """A rung's scores, with the share of the gap that its mark and each control close."""
    assert rung.rung is not None and rung.task.ladder is not None
    floor, gap = scores["memoryless"], max(scores["solver"] - scores["memoryless"], 1e-9)
    others = {"mark": rung.task.ladder.marks[rung.rung], **scores}
    parts = [f"{name} {others.pop(name):.2f}" for name in PLAYERS if name in scores]
    parts += [f"{name} {score:.2f} ({(score - floor) / gap:.0%})" for name, score in others.items()]
    return (
        f"{rung.rung:2} {[*ladder(rung.id)[rung.rung].values()]} gap {gap:.2f}: {', '.join(parts)}"
    )


def try_out(env_id: str, episodes: int = 30, first: int = 0, players: str | None = None) -> None:
    for rung in Setup(env_id).rungs[first:]:
        names = player_names(rung) if players is None else [*PLAYERS[1:], *players.split(",")]
        found = reference_results(env_id, rung.dial_values, episodes, True, names)
        print(describe(rung, {name: one.score for name, one in found.items()}), flush=True)


def store(env_id: str) -> None:
    runs = []
    for rung, setting in zip(Setup(env_id).rungs, ladder(env_id), strict=True):
        found = reference_results(
            env_id, rung.dial_values, RUNG_EPISODES, False, player_names(rung)
        )
        scores = {name: round(one.score, 4) for name, one in found.items()}
        print(describe(rung, scores), flush=True)
        random, memoryless, solver = (scores[name] for name in PLAYERS)
        runs += [
            Run(
                id=env_id,
                agent=name,
                score=score,
                episodes=RUNG_EPISODES,
                dials={"rung": rung.rung},
                references=References(random=random, memoryless=memoryless, solver=solver),
                details={"rung": setting, "replay": replay(rung, name)},
            )
            for name, score in scores.items()
        ]
    (RESULTS / "studies").mkdir(exist_ok=True)
    publish(study_of(env_id), Results(runs))


def _learner(env_id: str, dials: Mapping[str, Any], settings: Mapping[str, Any]) -> tuple[Any, Any]:
    """PPO, already compiled, and the batch that it plays."""
    import torch

    from memenvs.baselines import MemoryPPO, make_vec_env

    torch.set_num_threads(1)
    whole = PPO | dict(settings)
    env: Any = make_vec_env(env_id, whole.pop("n_envs"), **dials)
    return MemoryPPO(env, **whole).learn(1), env.batch


def start(env_id: str, seconds: float = 90, **settings: Any) -> None:
    model, batch = _learner(env_id, {}, settings)
    began = time.process_time()
    while (spent := time.process_time() - began) < seconds:
        if (batch.column("rung") > 0).mean() >= 0.5:
            break
        model.iterate(1.0)
    verdict = "rose" if spent < seconds else "had not risen"
    print(f"{env_id} {verdict} after {spent:.1f} s, {model.num_timesteps:,} steps", flush=True)


def climb(
    env_id: str,
    steps: int = 1_000_000,
    top: int | None = None,
    rule: str = "alone",
    pace: float = PACE,
    **settings: Any,
) -> None:
    model, batch = _learner(env_id, {"top": top}, settings)
    batch.setup.layout.config.view(np.float64)[:, RISE] *= pace / PACE
    heights, random = batch.column("rung height"), np.random.default_rng(0)
    while model.num_timesteps < steps:
        before = heights.copy()
        model.iterate(1 - model.num_timesteps / steps)
        heights[:] = {
            "alone": heights,
            "together": heights.mean(),
            "upwards": np.maximum(heights, before),
            "mixed": random.integers(batch.setup.top + 1, size=batch.size),
        }[rule]
    found = memenvs.evaluate(model, env_id, episodes=50, tuning=True, top=top)
    print(f"{env_id} {rule} {pace}: height {found.score:.3f}", flush=True)


def speed(env_id: str, num_envs: int = 256) -> None:
    """With random actions, and the copies held on the top rung, on the lowest, and on all."""
    top = Setup(env_id).top
    heights: dict[str, Any] = {"fixed": top, "top": top, "lowest": 0}
    heights["all"] = np.arange(num_envs) % (top + 1)
    batches: dict[str, Any] = {
        name: gym.make_vec(env_id, num_envs, view="array", rung=top if name == "fixed" else None)
        for name in heights
    }
    actions = np.random.default_rng(0).integers(
        len(Setup(env_id).action_names), size=(300, num_envs)
    )
    seconds = dict.fromkeys(heights, np.inf)
    for name, envs in [*batches.items()] * 7:
        envs.reset(seed=0)
        held = envs.batch.column("rung height")
        held[:] = heights[name]
        envs.reset()
        began = time.process_time()
        for row in actions:
            held[:] = heights[name]
            envs.step(row)
        seconds[name] = min(seconds[name], time.process_time() - began)
    fixed = seconds.pop("fixed")
    print(env_id, *(f"{name} {fixed / own:.2f}" for name, own in seconds.items()))


def main(command: str = "", name: str = "", *words: str) -> None:
    commands: dict[str, Any] = {"try": try_out, "store": store, "start": start, "climb": climb}
    commands["speed"] = speed
    if command not in commands or not name:
        sys.exit(__doc__)
    if (env_id := registry.ladder_id(registry.resolve(name))) is None:
        sys.exit(f"{name} has no ladder in the registry")
    commands[command](env_id, **{k: _value(v) for k, _, v in (w.partition("=") for w in words)})


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


if __name__ == "__main__":
    main(*sys.argv[1:])
