"""The exam's second part, and the options that both parts have."""

import json
import types

import pytest

from memenvs.baselines.benchmark import read_runs, stored_runs
from memenvs.baselines.benchmark.variants import agents
from memenvs.baselines.cores import CORES
from memenvs.baselines.exam import run_exam, running
from memenvs.baselines.exam.syllabus import TASKS, Sitting, probe_cells, task_cells
from memenvs.baselines.report.heights import passed
from memenvs.baselines.report.profile import profile
from memenvs.baselines.report.writing import compared
from memenvs.baselines.results.ladders import stored_certificates
from memenvs.cli import main
from memenvs.evaluation.results import RungScore
from tests.baselines.tuned import retune
from tests.stored import copy_stored

LEAKY = """
import torch


class Leaky(torch.nn.Module):
    def __init__(self, input_size, hidden_size):
        super().__init__()
        self.gru = torch.nn.GRU(input_size, hidden_size)

    def initial_state(self, batch):
        return (torch.zeros(batch, self.gru.hidden_size),)

    def forward(self, x, state, starts):
        y, hidden = self.gru(x, state[0][None])
        return y, (hidden[0],)
"""


@pytest.fixture
def planned(monkeypatch, tmp_path):
    """The cells that an exam would train."""

    def plan(*given, **options):
        seen = []
        monkeypatch.setattr(running, "run_cells", lambda cells, *_, **__: seen.extend(cells))
        run_exam(*given, tmp_path, estimate=True, **options)
        return seen

    return plan


def test_every_core_climbs_alike_in_the_plain_network():
    cells = task_cells(agents(CORES), [*TASKS], Sitting(algo="ppo", seeds=(0,)))
    recipes = {
        json.dumps([run.steps, run.settings | {"gamma": None}])
        for cell in cells
        for run in cell.final_runs(cell.learning_rates[0]).values()
    }
    assert len(cells) == 6 * 12 and len(recipes) == 1
    assert not any(cell.config.aids for cell in cells)
    assert {cell.config.core_options.get("window", 64) for cell in cells} == {64}


def test_what_was_tuned_for_a_reference_agent_stays_out_of_the_exam(monkeypatch, tmp_path):
    def config():
        (cell,) = task_cells(agents(["transformer"]), ["Cooking"], Sitting(algo="ppo", seeds=(0,)))
        return cell.config

    usual = config()
    retune(monkeypatch, tmp_path, "[Cooking]\nvf_coef = 6.0\ntransformer.core_options.heads = 1")
    assert config() == usual


def test_heights_join_the_capacities_in_one_file(tmp_path, capsys):
    folder = copy_stored("exam", tmp_path, 2)
    before = json.loads((folder / "exam.json").read_text())
    command = "exam --core gru --part tasks --task MemoryChain --seed 0 --steps 4k --workers 1"
    assert main([*command.split(), "--core-arg", "hidden_size=8", "--out", str(folder)]) == 0
    after = json.loads((folder / "exam.json").read_text())
    (run,) = compared([folder]).runs
    height = sum(rung.scaled for rung in run.rungs) / len(run.rungs)
    assert after["heights"] == {"gru": {"MemoryChain": pytest.approx(height)}}
    assert after["capacities"]["gru"] == before["capacities"]["gru"]
    assert "Heights" in capsys.readouterr().out and (folder / "report/rungs.pdf").exists()


def test_a_cheap_memory_is_passed_only_where_every_seed_beats_it_and_the_memoryless_policy():
    rungs = stored_certificates("memenvs/StaleFacts-Ladder-v0")

    def playing(player):
        scores = [RungScore(rung.players[player], 0.01, 0, 1) for rung in rungs]
        return types.SimpleNamespace(rungs=scores)

    assert None not in passed([playing("solver")], rungs).values()
    assert {*passed([playing("solver"), playing("memoryless")], rungs).values()} == {None}
    found = passed([playing("last_64_steps")], rungs)
    assert found["last_64_steps"] is None and found["last_24_steps"] > 6


def test_a_probes_own_dial_gives_its_top_rung_and_others_are_turned():
    sitting = Sitting(algo="imitation", seeds=(0,), dials={"pairs": 200, "keys": 512}, layers=3)
    recall, tally = probe_cells(agents(["transformer"]), ["KeyedRecall", "Tally"], sitting)
    assert recall.config.mix["pairs"] == (1, 2, 4, 8, 16, 32, 64, 128, 200)
    assert recall.config.dials["keys"] == 512 and recall.config.core_options["window"] >= 399
    assert tally.config.settings["layers"] == 3 and recall.beside is tally.beside is None


def test_rivals_are_taken_from_the_store_only_if_they_were_trained_alike(planned):
    asked = {"probes": "Tally", "rivals": ["gru", "s5"]}
    for same in ({}, {"layers": 2}):
        (cell,) = planned("ffm", **asked, **same)
        assert (cell.config.core, cell.beside) == ("ffm", "exam:gru,s5")
    for other in ({"layers": 1}, {"steps": 5000}, {"dials": {"length": 128}}):
        cells = planned("ffm", **asked, **other)
        assert [(c.config.core, c.beside) for c in cells] == [
            (n, None) for n in ("ffm", "gru", "s5")
        ]


def test_a_figure_has_five_stored_rivals_or_those_that_were_named(tmp_path):
    folder = copy_stored("exam", tmp_path, 2)
    found = compared([folder])
    assert len(found.profiles[0].stored) > 5 and len(found.drawn(found.exam_runs)) == 6
    (plan,) = folder.rglob("plan.json")
    names = ["lstm", "mlp", "ffm", "shm", "hcam", "gtrxl"]
    plan.write_text(plan.read_text().replace('"exam"', f'"exam-1:{",".join(names)}"'))
    found = compared([folder])
    assert {*found.drawn(found.exam_runs)} == {"gru", *names}


def test_two_versions_of_the_exam_never_share_a_table(tmp_path):
    old = copy_stored("exam", tmp_path, 2)
    files = {*old.rglob("*")}
    for folder, probes in ((old, "Cycles"), (tmp_path / "new", ["Tally-v0", "ShellGame"])):
        with pytest.raises(ValueError, match="two versions of the exam never share a table"):
            run_exam("gru", folder, probes=probes, steps=1)
    assert {*old.rglob("*")} == files and not (tmp_path / "new").exists()
    assert compared([old]).profiles[0].exam_version == 1
    with pytest.raises(ValueError, match="two versions of the exam"):
        profile([*read_runs(old), *(run for run in stored_runs("exam") if "Cycles" in run.id)])


def test_a_leak_between_episodes_is_refused_where_it_matters_and_else_named(planned, tmp_path):
    (tmp_path / "leaky.py").write_text(LEAKY)
    with pytest.raises(ValueError, match="fails the check 'episodes'"):
        planned(f"{tmp_path}/leaky.py:Leaky", part="tasks", tasks="Cooking")
    with pytest.warns(UserWarning, match="fails the check 'episodes'"):
        planned(f"{tmp_path}/leaky.py:Leaky", probes="Tally")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"part": "both"}, "probes and tasks"),
        ({"part": "tasks", "probes": "Tally"}, "only this part's"),
        ({"part": "tasks", "tasks": "Tally"}, "no ladder to climb"),
        ({"part": "tasks", "algo": "imitation"}, "learnt from reward"),
        ({"probes": "ShellGame-Hard"}, "one rung of the ladder"),
        ({"dials": {"pears": 4}}, "did you mean 'pairs'"),
        ({"rivals": ["lsmt"]}, "did you mean 'lstm'"),
    ],
)
def test_a_mistake_is_named(options, cause, planned):
    with pytest.raises(ValueError, match=cause):
        planned("gru", **options)
