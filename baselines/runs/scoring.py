"""The result of a run: its score by the protocol, and at the dials of its sweep."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from memenvs.baselines.algorithms.base import Algorithm
from memenvs.baselines.config.folder import ModelRecord
from memenvs.baselines.config.run import Parent
from memenvs.baselines.networks.policy import MemoryPolicy, state_size
from memenvs.engine.questions import Questions, asks_ahead
from memenvs.engine.seeds import episode_seeds
from memenvs.engine.setup import Setup
from memenvs.evaluation.arenas import Stage
from memenvs.evaluation.certificate import task_notes
from memenvs.evaluation.networks import Trained, check_finite, check_spaces, score_network
from memenvs.evaluation.origins import Origin
from memenvs.evaluation.results import checked_score, result_record

WAVE_STEPS = 4096  # that one call of the network answers


def check_sweep(algorithm: Algorithm) -> None:
    """Refuse, before it is trained, a run that could not play at the dials of its sweep."""
    config = algorithm.config
    for dials in config.variants(config.sweep) if config.sweep else ():
        check_spaces(_trained(algorithm), Stage(config.id, dials, config.view))


def _trained(algorithm: Algorithm) -> Trained:
    config, env = algorithm.config, algorithm.envs[0]
    spaces = env.observation_space, env.action_space
    return Trained(algorithm.network, config.agent, spaces, Origin(), bool(config.masks), {})


def final_result(
    algorithm: Algorithm, record: ModelRecord, budget: int, cpu_seconds: float
) -> dict[str, Any]:
    """The content of result.json. Its steps and seconds include those of the run's parent."""
    config, trained = algorithm.config, _trained(algorithm)
    network = trained.network
    seeds = episode_seeds(config.episodes, config.tuning)

    def greedy_score(dials: Mapping[str, Any]) -> float:
        stage = Stage(config.id, dials, config.view)
        if (
            stage.setup
            and asks_ahead(stage.setup, stage.view, config.masks)
            and isinstance(network, MemoryPolicy)
            and not network.hears
        ):
            return answer_ahead(network, stage.setup, seeds)
        return score_network(trained._replace(greedy=True), stage, seeds).score

    parent = config.parent if isinstance(config.parent, Parent) else None
    inherited = parent.steps if parent else 0
    result = result_record(
        score_network(trained, Stage(config.id, config.dials, config.view), seeds),
        agent=trained.name,
        env_id=config.id,
        dials=dict(config.dials),
        view=config.view,
        masks=trained.masks,
        seed=config.seed,
        steps=inherited + algorithm.steps,
        cpu_seconds=round(cpu_seconds + (parent.cpu_seconds if parent else 0), 2),
        tuning=config.tuning,
    )
    result |= {
        "algo": config.algo_name,
        "aids": config.aids,
        "climbed": any(run.climb for run in config.lineage),
        "budget": inherited + budget,  # an algorithm of whole episodes goes a little past it
        "parameters": sum(parameter.numel() for parameter in algorithm.policy.parameters()),
        "state_size": state_size(network),
    }
    result |= task_notes(config.id, config.dials, config.episodes, config.tuning)
    result |= {"run": record.run.as_json(), "versions": record.versions}
    if config.name:
        result["name"] = config.name
    if config.sweep:
        result["sweep"] = [
            {"dials": {name: dials[name] for name in config.sweep}, "score": greedy_score(dials)}
            for dials in config.variants(config.sweep)
        ]
    return result


@torch.no_grad()
def answer_ahead(policy: MemoryPolicy, setup: Setup, seeds: range) -> float:
    """The protocol's greedy score, with whole episodes in each call: many times faster."""
    size = max(8, WAVE_STEPS // setup.time_limit)
    scores = []
    for first in range(0, len(seeds), size):
        asked = Questions(setup, np.array(seeds[first : first + size], np.uint64))
        observations = torch.from_numpy(asked.observations).to(policy.device)
        starts = torch.zeros(observations.shape[:2], dtype=torch.bool, device=policy.device)
        starts[0] = True
        outputs, _ = policy(observations, policy.initial_state(starts.shape[1]), starts)
        logits = outputs[..., :-1].cpu().numpy()
        check_finite(logits[np.arange(len(logits))[:, None] < asked.lengths])
        scores += asked.outcomes(asked.likeliest(logits))[:, 0].tolist()
    return float(np.mean([checked_score(setup.id, score) for score in scores]))
