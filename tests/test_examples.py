"""The methods in examples/ do what they say."""

from pathlib import Path

import pytest
import torch

from memenvs.baselines import RunConfig, train_run
from memenvs.baselines.algorithms.catalogue import resolve_algorithm
from memenvs.baselines.runs.resolving import resolve

EXAMPLES = Path(__file__).parents[1] / "examples"
SMALL = {"n_envs": 4, "n_steps": 8, "batch_size": 16, "hidden_size": 16}


def built(name, env_id, **settings):
    config = resolve({"id": env_id, "algo": str(EXAMPLES / name), "settings": SMALL | settings})
    torch.manual_seed(0)
    return resolve_algorithm(config.algo)(config)


def test_the_prediction_is_learnt_and_reaches_the_core():
    algorithm = built("next_observation.py:Predicting", "EndlessTMaze-Easy", predict_coef=1.0)
    losses, extra = [], algorithm.extra_loss

    def watched(*given):
        losses.append(extra(*given))
        weights = [*algorithm.policy.core.parameters()]
        watched.reach = torch.autograd.grad(losses[-1], weights, retain_graph=True)
        return losses[-1]

    algorithm.extra_loss = watched
    for _ in range(40):
        algorithm.iterate()
    assert sum(losses[-10:]) < 0.7 * sum(losses[:10]) and all(part.any() for part in watched.reach)


def test_places_keep_their_latest_visit_alike_in_steps_and_in_sequences():
    algorithm = built("place_memory.py:ByPlace", "TreasureHunt", n_steps=48)
    algorithm.collect()
    rollout = algorithm.collect()
    assert rollout.starts.any() and rollout.state[1].any()
    torch.testing.assert_close(algorithm.policy.evaluate(rollout).log_probs, rollout.log_probs)

    latest_visits = type(algorithm).build.__globals__["latest_visits"]
    here = torch.eye(3, dtype=torch.bool)[[0, 1, 0, 1]][:, None]
    known, starts = torch.tensor([[False, False, True]]), torch.tensor([[0], [0], [0], [1]]) > 0
    found = latest_visits(here, known, starts)[:, 0].tolist()
    assert found == [[3, -1, 2], [3, 4, 2], [5, 4, 2], [-1, 6, -1]]


@pytest.mark.parametrize("name", ["next_observation.py:Predicting", "place_memory.py:ByPlace"])
def test_each_trains_as_a_run(name, tmp_path):
    given = {"algo": str(EXAMPLES / name), "steps": 200, "settings": SMALL, "episodes": 2}
    result = train_run(RunConfig(id="TreasureHunt", **given), tmp_path, curve=False)
    assert result["steps"] >= 200 and result["climbed"] and result["algo"] == name.split(":")[1]
