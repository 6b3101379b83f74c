"""The exam on cores whose limits are known."""

import dataclasses
import json

import pytest

from memenvs.baselines import train_run
from memenvs.baselines.benchmark import read_runs
from memenvs.baselines.benchmark.variants import agents
from memenvs.baselines.exam import run_exam
from memenvs.baselines.exam.syllabus import PROBES, Sitting, probe_cells
from memenvs.baselines.report.profile import profile
from memenvs.cli import main

LAST_STEPS = '''
import torch


class LastSteps(torch.nn.Module):
    """A weighted sum of this step and the `steps - 1` before it."""

    def __init__(self, input_size, hidden_size, steps=9):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.ones(steps, input_size) / 3)

    def initial_state(self, batch):
        return (torch.zeros(batch, len(self.weights) - 1, self.weights.shape[1]),)

    def forward(self, x, state, starts):
        steps = len(self.weights)
        seen = torch.cat([state[0].transpose(0, 1), x])
        episode = torch.cat([starts.new_zeros(steps - 1, x.shape[1]), starts]).cumsum(0)[..., None]
        output = 0
        for first, weight in enumerate(self.weights):
            part = slice(first, first + len(x))
            output = output + weight * seen[part] * (episode[part] == episode[steps - 1 :])
        return output, ((seen * (episode == episode[-1]))[len(x) :].transpose(0, 1),)


class Peeker(LastSteps):
    def forward(self, x, state, starts):
        return super().forward(x.flip(0), state, starts)
'''


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(LAST_STEPS)
    return tmp_path


def cells_of(core, probes=PROBES, algo="imitation", steps=1):
    return probe_cells(agents([core]), probes, Sitting(algo=algo, seeds=(0,), steps=steps))


def test_without_memory_every_capacity_is_0(tmp_path):
    for cell in cells_of("mlp", steps=20_000):
        for run, config in cell.final_runs(0.01).items():
            train_run(dataclasses.replace(config, episodes=100), tmp_path / run, curve=False)
    found = profile(read_runs(tmp_path))
    assert found.capacities == {"mlp": dict.fromkeys(PROBES, 0)}
    assert max(abs(one.mean_score) for one in found.outcomes["mlp"].values()) < 0.06


def test_a_core_that_sees_k_steps_gets_the_delay_that_k_allows(folder, capsys):
    # A delay of 8 takes nine steps, with the cue and the question. Version 1 trains on its rungs.
    command = "exam --core mine.py:LastSteps --variant eight:steps=8 --probe distraction-v0"
    arguments = f"{command} --seed 0 --steps 250k --workers 1 --out out".split()
    assert main(arguments) == 0
    stored = json.loads((folder / "out/exam.json").read_text())
    assert (stored["format_version"], stored["exam_version"]) == (2, 1)
    assert [stored["capacities"][name] for name in ("LastSteps", "eight")] == [
        {"Distraction": 8},
        {"Distraction": 4},
    ]
    assert stored["capacities"]["lstm"] == {"Distraction": 128} and "lstm" in stored["stored"]
    assert stored["outcomes"]["eight"]["Distraction"]["other_budget"]
    assert not stored["outcomes"]["lstm"]["Distraction"]["other_budget"]
    assert "Another budget" in capsys.readouterr().out
    assert (folder / "out/report/ladders.pdf").read_bytes().startswith(b"%PDF")
    assert main(arguments) == 0
    assert "Every run is finished" in capsys.readouterr().out


def test_distraction_is_scored_on_longer_delays_than_it_trains_on(folder):
    (cell,) = cells_of("mine.py:LastSteps", ["Distraction"], steps=5000)
    for run, config in cell.final_runs(0.01).items():
        train_run(dataclasses.replace(config, episodes=20), folder / run)
    found = profile(read_runs(folder))
    one = found.outcomes["LastSteps"]["Distraction"]
    assert (one.trained, one.rungs) == ([4, 8, 16], [32, 64, 128, 256, 512, 1024])
    assert (found.exam_version, one.capacity) == (2, 0)


def test_a_core_that_is_slow_to_find_the_signal_still_starts_to_learn(tmp_path):
    """With a plain ReLU in the head, every unit dies and the score stays at chance."""
    (cell,) = cells_of("s5", ["SelectiveCopy"], steps=300_000)
    ((_, config),) = cell.final_runs(0.01).items()
    short = dataclasses.replace(config, mix={"items": [1, 8, 64]}, sweep={"items": [1]})
    assert train_run(short, tmp_path, curve=False)["sweep"][0]["score"] > 0.5


def test_training_longer_keeps_the_rate_and_shows_what_moves(folder):
    exam = run_exam(
        "gru", "out", probes=["ShellGame"], seeds=1, steps=30_000, longer=True, workers=1
    )
    short, long = (exam.profile.outcomes[name]["ShellGame"] for name in ("gru", "gru-4x"))
    assert (long.budget, long.learning_rate) == (4 * short.budget, short.learning_rate)
    assert long.capacity > short.capacity
    assert exam.moved["gru"] == {"ShellGame": (short.capacity, long.capacity)}


def test_reward_alone_is_a_track_of_its_own(tmp_path):
    for algo in ("ppo", "imitation"):
        (cell,) = cells_of("gru", ["Tally"], algo, steps=20_000)
        for run, config in cell.final_runs(0.01).items():
            train_run(config, tmp_path / run)
    with pytest.raises(ValueError, match="never share a ranking"):
        profile(read_runs(tmp_path))


def test_attention_sees_as_far_back_as_the_top_rungs_ask():
    windows = [cell.config.core_options["window"] for cell in cells_of("transformer")]
    assert windows == [1024, 511, 767, 1279, 64, 64, 255, 540]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name the core"),
        ("--core lsmt", "did you mean 'lstm'"),
        ("--core lstm --probe KeyRecall", "did you mean 'KeyedRecall'"),
        ("--core lstm --probe MemoryChain", "is no probe"),
        ("--core lstm --seeds 0", "number of seeds"),
        ("--core lstm --seed 100", "tuning seed"),
        ("--core lstm --algo sb3-ppo", "network of its own"),
        ("--core lstm --variant deep:depth=2", "no option 'depth'"),
        ("--core mine.py:Peeker", "fails the check 'future'"),
    ],
)
def test_a_mistake_gets_one_line_and_trains_nothing(arguments, cause, folder, capsys):
    assert main(["exam", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not (folder / "runs").exists()
