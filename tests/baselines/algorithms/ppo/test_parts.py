"""Several updates in one rollout."""

import pytest
import torch
from stable_baselines3.common.callbacks import ConvertCallback

from memenvs.baselines import PPO, MemoryPPO, RunConfig, train_run
from memenvs.baselines.cores import CORES
from memenvs.baselines.lifelong import run_method
from memenvs.baselines.runs.resolving import resolve

ID = "MemoryChain-Easy"
SMALL = {"n_envs": 4, "n_steps": 12, "batch_size": 24, "hidden_size": 16}
THREE = SMALL | {"updates_per_rollout": 3}


def built(core="gru", **settings):
    torch.manual_seed(0)
    return PPO(resolve({"id": ID, "core": core, "settings": settings}))


def test_each_update_reads_all_parts_and_scores_the_newest():
    algorithm = built(**THREE)
    seen, optimise = [], algorithm.optimise
    algorithm.optimise = lambda rollout, *rest: seen.append(rollout) or optimise(rollout, *rest)
    algorithm.iterate()
    scored = [rollout.valid.all(1).tolist() for rollout in seen]
    assert scored == [[True] * 4, [False] * 4 + [True] * 4, [True] * 12]
    assert algorithm.steps == 48


@pytest.mark.parametrize("core", CORES)
def test_the_last_part_is_played_with_the_memory_that_the_new_weights_make(core):
    algorithm = built(core, **THREE, learning_rate=0.02)
    algorithm.iterate()
    rollout = algorithm.collect()
    now = algorithm.policy.evaluate(rollout).values
    torch.testing.assert_close(now[8:], rollout.values[8:], atol=1e-4, rtol=1e-3)
    assert not torch.allclose(now[:8], rollout.values[:8], atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("callback", "updates", "steps"), [(None, 6, 96), (20, 1, 20)])
def test_a_model_counts_every_part_and_a_callback_can_stop_it(callback, updates, steps, tmp_path):
    model = MemoryPPO(ID, "gru", n_epochs=1, seed=0, **THREE)
    model.learn(96, callback and ConvertCallback(lambda *_: model.num_timesteps < callback))
    assert (model._n_updates, model.num_timesteps) == (updates, steps)
    model.save(tmp_path)
    assert MemoryPPO.load(tmp_path).updates_per_rollout == 3


def test_a_run_records_the_setting_only_where_it_is_used(tmp_path):
    result = train_run(
        RunConfig(id=ID, steps=96, settings=THREE, episodes=2), tmp_path, curve=False
    )
    assert result["steps"] == 96 and result["run"]["settings"]["updates_per_rollout"] == 3
    assert "updates_per_rollout" not in resolve({"id": ID}).settings


@pytest.mark.parametrize(
    ("given", "cause"), [({"n_steps": 8}, "must divide"), ({"sequence_length": 4}, "whole rollout")]
)
def test_parts_that_do_not_fit_are_refused(given, cause):
    with pytest.raises(ValueError, match=cause):
        built(**THREE | given)


def test_the_lifelong_methods_refuse_it(tmp_path):
    with pytest.raises(ValueError, match="whole rollouts"):
        run_method("Skills", "clear", tasks=2, options={"updates_per_rollout": 2}, out=tmp_path)
