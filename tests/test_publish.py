import dataclasses
import json
import shutil

import pytest

from memenvs.baselines import load_agent
from memenvs.baselines.benchmark import read_runs, stored_runs
from memenvs.baselines.benchmark.plans import load_plan
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.reference import shipped
from memenvs.baselines.report.comparison import compare
from memenvs.baselines.results import published
from memenvs.baselines.results.records import Results, run_from
from memenvs.baselines.runs.resolving import resolve
from memenvs.baselines.runs.training import train_run
from tests.baselines.tuned import retune
from tools import parts, publish, results_page
from tools.runs import run_of, runs_of

SHIPPED = sorted(path.parent for path in shipped.WEIGHTS.glob("*/*/model.safetensors"))
CHAIN = "memenvs/MemoryChain-Easy-v0"


def made(config, score=1.0, **changes):
    """The record that training this config would leave."""
    names = ("id", "agent", "seed", "episodes", "dials", "view", "masks", "steps")
    record = {name: getattr(config, name) for name in names} | {"run": config.as_json()}
    seeds = "tuning" if config.tuning else "evaluation"
    return run_from(record | {"score": score, "episode_seeds": seeds} | changes, "a test")


def test_a_run_is_found_only_as_it_was_planned_and_scored():
    config = resolve(RunConfig(id=CHAIN))
    assert run_of(config, [made(config)])
    trained = [{"steps": 7}, {"seed": 7}, {"episodes": 7}, {"tuning": True}, {"view": "state"}]
    trained += [{"settings": {"drift_coef": 0}}, {"curriculum": {"length": [2]}}, {"core": "gru"}]
    others = [made(resolve(config, change)) for change in trained]
    others += [made(config, dials={"length": 2}), made(config, wrappers=["Flicker"])]
    assert run_of(config, others) is None


def test_a_cell_takes_its_grid_and_every_seed_at_the_rate_that_it_chose():
    cell = publish.published_cells("quick")[0]
    other, chosen, _ = cell.learning_rates
    grid = [
        made(config, float(config.settings["learning_rate"] == chosen))
        for config in cell.tuning_runs().values()
    ]
    plain, tuned = ([made(c) for c in cell.final_runs(rate).values()] for rate in (other, chosen))
    assert runs_of(cell, plain + tuned + grid) == grid + tuned
    assert not runs_of(cell, plain + tuned) and not runs_of(cell, plain + tuned[1:] + grid)


def test_a_part_is_filled_wherever_it_stands_and_must_stand_somewhere(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "ROOT", tmp_path)
    page = "<!-- generated: a -->\n{}\n<!-- end -->\n<!-- generated: b -->\nkept\n<!-- end -->\n"
    (tmp_path / "README.md").write_text(page.format("stale"))
    table = parts.table(("`x`", "y"), [("a|b", 0.5), (None, 2)])
    assert table == "| `x` | y |\n|---|---|\n| a\\|b | 0.50 |\n| - | 2 |"
    assert parts.filled({"a": table}) == {tmp_path / "README.md": page.format(table)}
    with pytest.raises(ValueError, match="no page has <!-- generated: c -->"):
        parts.filled({"c": ""})


@pytest.fixture
def small_release(tmp_path, monkeypatch):
    """Publish into a temporary folder, with one tiny cell as the only plan."""
    monkeypatch.setattr(published, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(shipped, "WEIGHTS", tmp_path / "weights")
    tuned = "[MemoryChain]\nsteps = 64\nn_envs = 2\nhidden_size = 8\nlearning_rate = 0.002"
    retune(monkeypatch, tmp_path, tuned)
    (tmp_path / "plan.toml").write_text(
        f'tasks = ["{CHAIN}"]\ncores = ["lstm"]\nseeds = 1\nlearning_rates = [0.001, 0.003]'
    )
    (cell,) = load_plan(str(tmp_path / "plan.toml"))
    monkeypatch.setattr(publish, "published_cells", lambda plan: [cell] * (plan == "quick"))
    return cell


def test_publishing_adds_to_what_is_published(tmp_path, capsys, small_release):
    cell, runs = small_release, tmp_path / "runs"
    for name, more in (("lstm", {}), ("transformer", {"steps": 128})):
        train_run(RunConfig(id=CHAIN, core=name, **more), runs / name, curve=False)
    plain = read_runs(runs / "lstm")
    publish.publish([runs])
    assert "its steps is 128, not 64" in capsys.readouterr().out
    assert "quick" not in published.stored_names()

    shutil.rmtree(runs)
    for folder, config in cell.tuning_runs().items():
        train_run(config, runs / folder, curve=False)
    for folder, config in cell.final_runs(cell.best_rate(read_runs(runs))).items():
        train_run(config, runs / folder, curve=False)
    for folders in ([runs], []):
        publish.publish(folders)
        assert [run.tuning for run in stored_runs("quick")] == [True, True, False]
    (weights,) = read_runs(shipped.pretrained_folder(CHAIN, "lstm"))
    assert weights == dataclasses.replace(plain[0], curve=[])


@pytest.mark.parametrize("folder", SHIPPED[::5], ids=lambda path: "-".join(path.parts[-2:]))
def test_shipped_weights_earn_their_published_score(folder):
    (run,) = read_runs(folder)
    again = load_agent(shipped.pretrained_folder(run.id, run.agent)).evaluate(greedy=False)
    assert again.score == pytest.approx(run.score, abs=0.005 + run.score_error)


def test_a_run_whose_weights_miss_its_score_is_left_out(tmp_path, capsys, small_release):
    train_run(RunConfig(id=CHAIN, core="lstm"), tmp_path / "run", curve=False)
    path = tmp_path / "run" / "result.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"score": 1.0}))
    publish.publish([tmp_path / "run"])
    assert "its weights no longer earn its score" in capsys.readouterr().out


def test_verdicts_on_the_paper_follow_the_figures():
    def verdicts(rate):
        cells = publish.published_cells("rewriting")
        table = results_page.paper([made(cell.config, success_rate=rate) for cell in cells])
        return {claim: verdict for claim, _, verdict in table.rows}

    assert verdicts(1.0)["One corridor: lstm succeeds at 1.0"] == "agree"
    assert verdicts(0.5)["One corridor: lstm succeeds at 1.0"] == "DISAGREE"
    assert verdicts(1.0)["Several corridors: gtrxl gives no stable result"] == "DISAGREE"
    assert {verdict for *_, verdict in results_page.paper([]).rows} == {"runs missing"}


def test_an_mlp_that_beats_the_memoryless_policy_is_named():
    config = resolve(RunConfig(id="memenvs/EndlessTMaze-v0", core="mlp"))
    for score, named in ((0.2, False), (0.4, True)):
        found = compare(Results([made(config, score, score_error=0.01)]))
        assert ("EndlessTMaze" in results_page.memoryless([found])) == named
