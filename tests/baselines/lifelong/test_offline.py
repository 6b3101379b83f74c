import pytest
import torch

from memenvs.baselines.lifelong import OfflineReplay, write_datasets
from memenvs.baselines.lifelong.methods import LifeConfig
from memenvs.lifelong import LifelongVectorEnv, make_suite
from memenvs.lifelong.protocol import live
from tests.lifelong.support import outcome

# Two tasks with opposite answers, which a small network learns in a few updates.
DIALS = {"boxes": 2, "steps": 8, "overwrite": "never"}
SUITE = [
    ("memenvs/Skill-v0", DIALS | {"sign": n, "use": u}) for n, u in enumerate(("name", "opposite"))
]


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    written = write_datasets(SUITE, "task-{task}", out=folder, episodes=600, noise=0.1)
    assert written == ["task-0-v0", "task-1-v0"]
    return str(folder / "task-{task}-v0")


def lived(method, datasets, steps=160_000, out=None, progress=None):
    options = {"datasets": datasets, "hidden_size": 32, "learning_rate": 0.02, "kept_steps": 480}
    sizes = {"steps_per_task": steps, "episodes": 100, "curve_points": 1, "tuning": True}
    config = LifeConfig(suite=SUITE, method=method, core="lstm", options=options, **sizes)
    return live(*config.planned(), out, progress)


def test_replay_keeps_a_task_that_cloning_alone_forgets(datasets):
    replayed, cloned = lived("oer", datasets), lived("cloning", datasets)
    # Over seeds 0 to 3, the least score was 0.84, and the least lead 0.73.
    assert min(cloned.scores[1][0], cloned.scores[2][1]) > 0.6
    assert replayed.scores[2][0] > cloned.scores[2][0] + 0.3
    assert (replayed.task_information, cloned.stored_bytes) == ("boundaries", 0)
    assert replayed.stored_bytes == 2 * 480 * (37 * 4 + 8)
    assert replayed.steps >= 320_000 and not any(replayed.episodes[1::2])  # it never played


def test_it_keeps_the_likeliest_episodes_and_a_random_choice_does_not(datasets):
    means = {}
    for selection in ("likely", "random"):
        env = LifelongVectorEnv(make_suite(SUITE))
        learner = OfflineReplay(
            env, datasets=datasets, selection=selection, kept_steps=80, core="lstm"
        )
        learner.on_task_start(1000), learner.study(0, 1000)
        every = torch.div(*learner._log_likelihoods(learner.episodes)).sort().values
        learner.on_task_end()
        means[selection] = torch.div(*learner._log_likelihoods(learner.kept[0])).mean().item()
    assert means["random"] < means["likely"] == pytest.approx(every[-10:].mean().item(), abs=1e-4)


def test_an_interrupted_life_ends_as_an_unbroken_one(datasets, tmp_path):
    def interrupt(life, steps):
        if life.curves:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lived("oer-random", datasets, 1000, tmp_path, interrupt)
    resumed = lived("oer-random", datasets, 1000, tmp_path)
    assert outcome(resumed) == outcome(lived("oer-random", datasets, 1000))


def test_wrong_datasets_are_named(datasets):
    swapped = [datasets.format(task=task) for task in (1, 0)]
    faults = {
        "one for each of the 2": None,
        "no Minari dataset": ["a", "b"],
        "not of task 0": swapped,
    }
    for cause, given in faults.items():
        with pytest.raises(ValueError, match=cause):
            lived("oer", given)
