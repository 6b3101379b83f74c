import dataclasses
import json
import math
import shutil

import pytest

from memenvs import registry
from memenvs.baselines import load_agent
from memenvs.baselines.benchmark import Run, read_runs, stored_runs
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.reference import pretrained
from memenvs.baselines.reference import shipped as defaults
from memenvs.baselines.report.comparison import compare
from memenvs.baselines.results import published as stored
from memenvs.baselines.results.records import Results
from memenvs.baselines.runs.resolving import resolve
from memenvs.baselines.runs.training import train_run
from tools import publish, results_page

SHIPPED = sorted(path.parent for path in pretrained.WEIGHTS.glob("*/*/model.safetensors"))
CHAIN = "memenvs/MemoryChain-Easy-v0"


def made(config, score=1.0, **changes):
    """The record that training this config would leave."""
    rollout = config.settings["n_envs"] * config.settings["n_steps"]
    fields = {key: getattr(config, key) for key in ("id", "agent", "seed", "episodes")}
    fields |= {key: dict(getattr(config, key)) for key in ("dials", "settings", "core_options")}
    fields |= {"steps": math.ceil(config.steps / rollout) * rollout, "view": "array"}
    fields |= {"algo": config.algo}
    seeds = "tuning" if config.tuning else "evaluation"
    return Run(**fields | changes, score=score, episode_seeds=seeds)


def test_the_results_page_is_current():
    assert results_page.PAGE.read_text() == publish.page(), "run `python -m tools.publish`"


def test_every_stored_run_still_has_the_settings_of_its_plan():
    for name, part in publish.sort_runs(publish.stored_runs()).items():
        own = stored_runs(name) if name in stored.stored_names() else []
        assert part.runs == own, f"{name} has changed; train again and `python -m tools.publish`"


def test_shipped_weights_fit_the_limit_and_are_default_runs_of_every_easy_id():
    files = [path for path in pretrained.WEIGHTS.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) <= 10_000_000
    ids = registry.ids() + registry.ids("multiagent")
    easy = {name for name in ids if name.startswith("memenvs/") and "-Easy-" in name}
    easy.remove("memenvs/Chronicle-Easy-v0")  # it is for language agents
    shipped = {(run.id, run.agent): run for run in publish.shipped_runs()}
    assert set(shipped) == {(name, core) for name in easy for core in ("lstm", "transformer")}
    assert all(map(publish.may_ship, shipped.values()))
    published = [*filter(publish.may_ship, publish.stored_runs())]
    assert published and all(shipped[run.id, run.agent].score == run.score for run in published)


@pytest.mark.parametrize("folder", SHIPPED[::5], ids=lambda path: "-".join(path.parts[-2:]))
def test_shipped_weights_earn_their_published_score(folder):
    (run,) = read_runs(folder)
    again = load_agent(pretrained.pretrained_folder(run.id, run.agent)).evaluate(greedy=False)
    assert again.score == pytest.approx(run.score, abs=0.005 + run.score_error)


def test_a_cell_takes_its_grids_choice_or_else_the_default_rate_and_nothing_else():
    cell = publish.published_cells("quick")[0]
    usual = cell.config.settings["learning_rate"]
    chosen = next(rate for rate in cell.learning_rates if rate != usual)
    grid = [
        made(config, float(config.settings["learning_rate"] == chosen))
        for config in cell.tuning_runs().values()
    ]
    plain, tuned = ([made(c) for c in cell.final_runs(rate).values()] for rate in (usual, chosen))
    assert publish.runs_of(cell, plain + tuned + grid) == grid + tuned
    assert publish.runs_of(cell, plain + tuned + grid[1:]) == plain
    for change in ({"steps": 10**7}, {"episodes": 10}, {"view": "state"}, {"seed": 7}):
        assert not publish.runs_of(cell, [dataclasses.replace(plain[0], **change)])


@pytest.fixture
def small_release(tmp_path, monkeypatch):
    """Publish into a temporary folder, with one tiny task as the only plan."""
    monkeypatch.setattr(stored, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(pretrained, "WEIGHTS", tmp_path / "weights")
    page = tmp_path / "results.md"
    monkeypatch.setattr(results_page, "PAGE", shutil.copy(results_page.PAGE, page))
    monkeypatch.setattr(defaults, "CONFIGS", tmp_path)
    (tmp_path / "MemoryChain.toml").write_text(
        "steps = 64\nn_envs = 2\nhidden_size = 8\nlearning_rate = 0.002"
    )
    (tmp_path / "plan.toml").write_text(
        f'tasks = ["{CHAIN}"]\ncores = ["mlp", "lstm", "transformer"]\nseeds = 3\n'
        "learning_rates = [0.001, 0.003, 0.01]"
    )
    cells = publish.load_plan(str(tmp_path / "plan.toml"), publish.resolve_id)
    monkeypatch.setattr(publish, "published_cells", lambda plan: cells * (plan == "coverage"))


def test_publishing_stores_a_plain_run_with_its_weights(tmp_path, capsys, small_release):
    page = results_page.PAGE
    for name, more in (("lstm", {}), ("gru", {}), ("mlp", {"steps": 128})):
        train_run(RunConfig(id=CHAIN, core=name, **more), tmp_path / "runs" / name)

    publish.publish([tmp_path / "runs"])
    assert "steps is 128, not 64" in capsys.readouterr().out
    assert stored_runs("coverage") == read_runs(tmp_path / "runs/lstm")
    assert [run.agent for run in stored_runs("defaults")] == ["gru"]
    text = page.read_text()
    assert "(1 of 3)" in text and "(no grid)" in text and "| coverage | 1 | 8 | 1 |" in text

    shutil.rmtree(tmp_path / "runs")
    publish.publish([])
    assert page.read_text() == text and load_agent(pretrained.pretrained_folder(CHAIN, "lstm"))


def test_a_grid_replaces_stored_runs_but_not_the_shipped_weights(tmp_path, small_release):
    train_run(RunConfig(id=CHAIN, core="lstm"), tmp_path / "plain")
    publish.publish([tmp_path / "plain"])
    (plain,) = publish.shipped_runs()
    cell = next(cell for cell in publish.published_cells("coverage") if cell.config.core == "lstm")
    for folder, config in cell.tuning_runs().items():
        train_run(config, tmp_path / "grid" / folder)
    rate = cell.best_rate(read_runs(tmp_path / "grid"))
    assert rate != plain.settings["learning_rate"]
    folder, config = next(iter(cell.final_runs(rate).items()))
    train_run(config, tmp_path / "grid" / folder)

    publish.publish([tmp_path / "grid"])
    assert stored_runs("coverage")[-1].settings["learning_rate"] == rate
    assert publish.shipped_runs() == [plain]


@pytest.mark.parametrize("name", [CHAIN, "memenvs/MemoryChain-v0"])
def test_a_run_whose_weights_miss_its_score_is_left_out(name, tmp_path, capsys, small_release):
    train_run(RunConfig(id=name, core="lstm"), tmp_path / "run")
    path = tmp_path / "run" / "result.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"score": 1.0}))
    publish.publish([tmp_path / "run"])
    assert "its weights no longer earn its score" in capsys.readouterr().out


def test_verdicts_on_the_paper_follow_the_figures():
    def verdicts(rate):
        cells = publish.published_cells("rewriting")
        text = results_page.paper([made(cell.config, success_rate=rate) for cell in cells])
        return {line.split(" | ")[0][2:]: line.split(" | ")[-1][:-2] for line in text.splitlines()}

    assert verdicts(1.0)["One corridor: lstm succeeds at 1.0"] == "agree"
    assert verdicts(0.5)["One corridor: lstm succeeds at 1.0"] == "DISAGREE"
    assert verdicts(1.0)["Several corridors: gtrxl gives no stable result"] == "DISAGREE"
    assert "agree" not in results_page.paper([]).lower()


def test_an_mlp_that_beats_the_memoryless_policy_is_named():
    config = resolve(RunConfig(id="memenvs/EndlessTMaze-v0", core="mlp"))
    for score, named in ((0.2, False), (0.4, True)):
        found = compare(Results([made(config, score, score_error=0.01)]))
        assert ("EndlessTMaze" in results_page.memoryless([found])) == named
