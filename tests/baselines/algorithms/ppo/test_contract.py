"""What Stable-Baselines3 documents of an algorithm, a policy and their callbacks."""

import copy
import csv
import io
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common import callbacks
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

import tests.stored
from memenvs.baselines import MemoryPPO, make_vec_env
from tests.baselines.toys import CHAIN, TINY, same_weights

MASKED = "memenvs/StaleFacts-Easy-v0"


def new(env=CHAIN, **settings):
    return MemoryPPO(env, **{"seed": 0} | TINY | settings)


@pytest.fixture(scope="module")
def model():
    return new().learn(64)


def test_a_name_works_with_or_without_zip(model, tmp_path):
    model.save(tmp_path / "plain")
    model.save(tmp_path / "suffixed.zip")
    (tmp_path / "suffixed").mkdir()  # such as a folder of logs
    for name in ("plain", "plain.zip", "suffixed", "suffixed.zip"):
        assert same_weights(MemoryPPO.load(tmp_path / name), model)
    new().save(tmp_path / "plain.zip")
    assert MemoryPPO.load(tmp_path / "plain.zip").num_timesteps == 0  # the exact name wins


def test_a_file_object_holds_all_that_a_folder_does(model, tmp_path):
    model.save(buffer := io.BytesIO(), exclude=["env"])
    model.save(tmp_path / "folder")
    (tmp_path / "sent.zip").write_bytes(buffer.getvalue())
    places = (tmp_path / "folder", buffer, tmp_path / "sent")
    first, *others = (MemoryPPO.load(place, CHAIN).learn(32) for place in places)
    assert all(same_weights(first, other) for other in others)


def test_an_archive_of_the_second_format_loads():
    loaded = MemoryPPO.load(Path(tests.stored.__file__).parent / "format-2" / "saved-model.zip")
    assert (loaded.num_timesteps, loaded.core_name, loaded.gamma) == (64, "gru", 0.7)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (None, "the file object is no model's folder or zip archive"),
        (["notes.txt"], "the file object holds no run"),
        (["data", "policy.pth"], "saved by Stable-Baselines3"),
        (["a/config.json", "b/config.json"], "several models"),
    ],
)
def test_another_archive_is_refused(names, cause):
    buffer = io.BytesIO()
    if names:
        with zipfile.ZipFile(buffer, "w") as archive:
            for name in names:
                archive.writestr(name, "")
    with pytest.raises(ValueError, match=cause):
        MemoryPPO.load(buffer)


def test_load_takes_its_documented_keywords(model, tmp_path, capsys):
    model.save(tmp_path)
    custom = {"learning_rate": 1e-5, "lr_schedule": lambda _: 0, "gamma": 0.5, "_last_obs": None}
    loaded = MemoryPPO.load(tmp_path, CHAIN, "cpu", custom, True, False, verbose=0).learn(32)
    assert (loaded.policy.optimizer.param_groups[0]["lr"], loaded.gamma) == (1e-5, 0.5)
    assert "Saved with: {'memenvs'" in capsys.readouterr().out


def test_parameters_come_from_a_dictionary_or_a_save(model, tmp_path):
    model.save(tmp_path)
    trained = []
    for source in (copy.deepcopy(model.get_parameters()), tmp_path):
        other = new(seed=5)
        other.set_parameters(source)
        assert same_weights(other, model)
        trained.append(other.learn(32))
    assert same_weights(*trained)  # which needs the optimiser's state too
    with pytest.raises(ValueError, match="do not fit"):
        new(core="mlp").set_parameters(tmp_path)
    (partly := new(core="mlp")).set_parameters(tmp_path, exact_match=False)
    assert partly.policy.output.weight.equal(model.policy.output.weight)


def test_the_policy_plays_as_its_model_does_with_masks():
    def played(player):
        seen, env = [], make_vec_env(MASKED, 4, seed=0)
        evaluate_policy(player, env, 4, False, callback=lambda at, _: seen.append(at["actions"]))
        return np.array(seen).tolist()

    model = new(MASKED)
    snapshot, unmasked = copy.deepcopy(model.policy), new(MASKED)
    unmasked.view = None
    assert played(snapshot) == played(model) != played(unmasked.policy)


def test_rows_are_logged_when_a_callback_asks(tmp_path):
    model = new(n_epochs=2)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(64, callbacks.LogEveryNTimesteps(20), log_interval=None)
    model.logger.close()
    rows = list(csv.DictReader((tmp_path / "progress.csv").read_text().splitlines()))
    # Episodes end at step 36, in the middle of the second rollout.
    columns = ("time/total_timesteps", "rollout/ep_len_mean", "train/n_updates")
    assert [[row[name] for name in columns] for row in rows] == [
        ["20", "", ""],
        ["40", "9.0", "2"],
        ["60", "9.0", ""],
    ]


def monitored():
    return Monitor(gym.make(CHAIN), info_keywords=("is_success",))


@pytest.mark.parametrize("callback", [None, lambda *_: True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.wrappers.TransformReward(monitored(), lambda reward: 100 * reward),
        lambda: DummyVecEnv([monitored] * 2),
        lambda: VecMonitor(make_vec_env(CHAIN, 2), info_keywords=("is_success",)),
    ],
)
@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
def test_a_monitors_report_is_kept_whole(make, callback):
    model = new(make()).learn(96, callback)
    assert len(model.ep_info_buffer) == 10
    for entry in model.ep_info_buffer:
        assert (entry["r"], entry["l"]) == (1 if entry["is_success"] else -1, 9) and "t" in entry


def test_a_callback_finds_the_usual_locals_and_can_shape_rewards():
    class Shaper(callbacks.BaseCallback):
        def _on_step(self):
            assert self.locals["env"] is self.training_env and self.locals["self"] is self.model
            self.locals["rewards"][:] = self.locals["n_steps"]
            return True

        def _on_rollout_end(self):
            self.rewards = self.locals["rollout"].rewards[:, 0].tolist()

    model = new().learn(64, shaper := Shaper())
    assert shaper.rewards == list(range(8))
    with pytest.raises(KeyError, match="_on_rollout_end"):
        shaper.locals["values"]
    with pytest.raises(AttributeError, match="_on_rollout_end"):
        _ = model.rollout_buffer


@pytest.mark.parametrize(
    ("stop", "steps"),
    [
        ({"callback_on_new_best": callbacks.StopTrainingOnRewardThreshold(-2)}, 16),
        ({"callback_after_eval": callbacks.StopTrainingOnNoModelImprovement(0)}, 32),
    ],
)
def test_an_evaluation_can_stop_training(stop, steps):
    constant = gym.wrappers.TransformReward(gym.make(CHAIN), lambda reward: 0.0)
    judge = callbacks.EvalCallback(Monitor(constant), eval_freq=4, verbose=0, **stop)
    with pytest.warns(UserWarning, match="not of the same type"):
        assert new().learn(1000, judge).num_timesteps == steps


@pytest.mark.parametrize(
    ("attempt", "remedy"),
    [
        (lambda: MemoryPPO("MlpPolicy", gym.make(CHAIN)), r"MemoryPPO\(env, core='lstm'\)"),
        (lambda: new(policy_kwargs={}), "hidden_size= and core_options="),
        (lambda: new(clip_range=lambda left: left), "a callback can change model.clip_range"),
        (lambda: new().save(io.BytesIO(), include=["env"]), "store env yourself"),
    ],
)
def test_what_is_not_supported_is_refused_with_the_remedy(attempt, remedy):
    with pytest.raises(ValueError, match=remedy):
        attempt()
