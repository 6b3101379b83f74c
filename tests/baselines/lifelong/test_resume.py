import functools
import json

import pytest
import torch

from memenvs.baselines.lifelong import Clear, Experts, FineTuning, run_method
from memenvs.lifelong import Scenario, life_metrics, load_life, run_life
from memenvs.support.tensors import load_tree
from tests.lifelong.support import SUITE, outcome
from tests.stored import FIRST_PPO, copy_stored
from tools.exam_plans import example_core

SMALL = {"hidden_size": 4, "n_steps": 8, "batch_size": 32}
BRIEF = Scenario.condensed(2, 32, episodes=4, curve_points=1)


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr("memenvs.baselines.report.life_picture.draw_life", lambda life, path: None)


def as_stored(method, out, **changes):
    buffers = {"reservoir_steps": 128, "recent_steps": 64} if method == "clear" else {}
    asked = {"core": "lstm", "steps_per_task": 256, "episodes": 5, "num_envs": 8}
    asked |= {"options": SMALL | buffers, "out": out}
    return run_method("MemoryChain-Easy,MemoryChain-Easy", method, **asked | changes)


def live(method, out=None, options=SMALL | {"core": "mlp"}, **keywords):
    return run_life(method, SUITE[:2], BRIEF, out=out, options=options, num_envs=4, **keywords)


def interrupt(life, steps):
    if life.curves:
        raise KeyboardInterrupt


def final_weights(folder):
    policy = load_tree(folder / "learner-2" / "model.safetensors")["parameters"]["policy"]
    return torch.cat([weight.flatten() for weight in policy.values()])


def test_a_released_life_opens_whole(tmp_path):
    folder = copy_stored("life", tmp_path)
    before = (folder / "life.json").read_bytes()
    life = load_life(folder)
    assert (life.scores, len(life.episodes)) == (json.loads(before)["scores"], 5)
    assert life_metrics(life) == pytest.approx(life.metrics)
    assert as_stored("finetune", folder) == life and (folder / "life.json").read_bytes() == before
    assert as_stored("finetune", tmp_path / "new").configuration == life.configuration
    with pytest.raises(ValueError, match=r"its gamma is 0\.9, not 0\.5"):
        as_stored("finetune", folder, options=SMALL | {"gamma": 0.5})


@pytest.mark.parametrize(
    ("method", "version"), [("finetune", 1), ("clear", 1), ("ewc", 1), ("packnet", 1), ("ewc", 2)]
)
def test_a_stored_unfinished_life_resumes_to_its_end(method, version, tmp_path):
    folder = copy_stored(f"unfinished-life-{method}", tmp_path, version)
    before, seen = load_life(folder), []
    life = as_stored(method, folder, progress=lambda life, steps: seen.append(steps))
    assert seen == [320, 384, 448, 512] and life == load_life(folder) and life.complete
    assert life.scores[:2] == before.scores and life.configuration == before.configuration
    if method == "finetune":  # the release's own unbroken life
        released = final_weights(copy_stored("life", tmp_path))
        assert torch.allclose(final_weights(folder), released, atol=1e-3)


@pytest.mark.parametrize("method", [FineTuning, Clear, Experts])
def test_the_methods_keep_the_released_recipe(method):
    assert live(method).hyperparameters.items() >= FIRST_PPO.items()


def test_the_record_has_the_options_that_were_used():
    life = live(functools.partial(Clear, replay_ratio=2, reservoir_steps=64))
    assert life.configuration.options["replay_ratio"] == 2


@pytest.mark.parametrize("name", ["model.safetensors", "ewc.safetensors"])
def test_a_flipped_bit_in_a_checkpoint_is_refused(name, tmp_path):
    path = copy_stored("unfinished-life-ewc", tmp_path, 2) / "learner-1" / name
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        as_stored("ewc", path.parents[1])


def test_an_edited_core_is_refused(tmp_path):
    options = SMALL | {"core": example_core(tmp_path)}
    source = (tmp_path / "my_core.py").read_text()
    live(Experts, tmp_path / "life", options)
    (tmp_path / "my_core.py").write_text(f"{source}\nMyCore.edited = True\n")
    with pytest.raises(ValueError, match="the code of its core has changed"):
        live(Experts, tmp_path / "life", options)


@pytest.mark.parametrize("base", [FineTuning, Clear, Experts])
def test_a_subclass_with_unsaved_state_starts_again(base, tmp_path):
    class Counting(base):
        blocks = 0

        def on_task_end(self):
            self.blocks += 1

        def stored_bytes(self):
            return self.blocks

    with pytest.raises(KeyboardInterrupt):
        live(Counting, tmp_path, progress=interrupt)
    with pytest.warns(UserWarning, match="Counting adds on_task_end without a save_state"):
        life = live(Counting, tmp_path)
    assert life.stored_bytes == 2 and outcome(life) == outcome(live(Counting))


class OnlySetsUp(FineTuning):
    def __init__(self, env, **settings):
        super().__init__(env, gamma=0.5, **settings)


class Saves(FineTuning):
    def on_task_end(self):
        pass

    def save_state(self, folder):
        pass

    def load_state(self, folder):
        pass


@pytest.mark.parametrize("method", [OnlySetsUp, Saves])
def test_a_subclass_that_can_lose_nothing_resumes(method, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        live(method, tmp_path, progress=interrupt)
    seen = []
    assert live(method, tmp_path, progress=lambda life, steps: seen.append(steps)).complete
    assert seen == [64]
