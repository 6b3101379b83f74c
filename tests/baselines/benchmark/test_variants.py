import json
from pathlib import Path

import pytest

from memenvs.baselines.benchmark.cells import Cell
from memenvs.baselines.benchmark.tuning import run_cells
from memenvs.baselines.benchmark.variants import Entrant, _counter, agents, configs_on
from memenvs.baselines.config.run import RunConfig
from memenvs.cli.benchmark import parse_variants

TASK = RunConfig(id="memenvs/MemoryChain-Easy-v0", steps=64, settings={"hidden_size": 32})


def test_variants_stand_beside_the_plain_core_under_their_names():
    variants = parse_variants(["thin:hidden_size=16, layers=1", "far:window=200"])
    configs = configs_on(TASK, agents(["Transformer"], {"layers": 3}, variants), reach=100)
    assert [c.settings["layers"] for c in configs] == [3, 1, 3]
    assert [(c.name, c.settings["hidden_size"], c.core_options) for c in configs] == [
        (None, 32, {"window": 100}),
        ("thin", 16, {"window": 100}),
        ("far", 32, {"window": 200}),
    ]
    both = agents(["gru", "lstm"], variants={"thin": {"hidden_size": 4}})
    assert [agent.name for agent in both] == [None, "gru-thin", None, "lstm-thin"]
    assert parse_variants(["a:sizes=[1,2],b=x"]) == {"a": {"sizes": [1, 2], "b": "x"}}


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("../up:layers=1", "a variant's name"),
        ("LSTM:layers=1", "already names a core"),
        ("one:layres=1", "did you mean 'layers'"),
        ("one", "takes NAME:option=value"),
    ],
)
def test_a_bad_variant_is_named(variant, message):
    with pytest.raises(ValueError, match=message):
        configs_on(TASK, agents(["transformer"], variants=parse_variants([variant])))


@pytest.mark.parametrize(("core", "match"), [("gru", "lstm"), ("transformer", "3k")])
def test_the_matched_width_is_the_nearest_of_all_that_the_core_takes(core, match):
    said, count = [], _counter(TASK)
    (config,) = configs_on(TASK, agents([core]), match_parameters=match, say=said.append)
    target, sizes = 3000 if match == "3k" else count(Entrant(match).on(TASK)), {}
    for width in range(1, 49):
        if core == "gru" or width % 4 == 0:
            sizes[width] = count(Entrant(core, {"hidden_size": width}).on(TASK))
    best = min(sizes, key=lambda width: abs(sizes[width] - target))
    assert config.settings["hidden_size"] == best not in (32, 48)
    assert f"{target:,} parameters" in said[0] and f"{core} {best} ({sizes[best]:,})" in said[0]


def test_any_algorithm_makes_a_cell_and_a_sweep_decides_its_rate(pool, tmp_path):
    rungs = {"delay": [4, 8]}
    task = RunConfig(
        id="memenvs/Distraction-v0", algo="imitation", mix=rungs, sweep=rungs, steps=64, episodes=8
    )
    configs = configs_on(task, agents(["gru"], {"hidden_size": 4}, {"wide": {"hidden_size": 6}}))
    cells = [Cell(config, (0,), (0.001, 0.01)) for config in configs]
    assert run_cells(cells, tmp_path) == {}
    assert [cell.folder.name for cell in cells] == ["imitation-gru", "wide"]

    for winner in (0.001, 0.01):
        for run, config in cells[0].tuning_runs().items():
            wins = float(config.settings["learning_rate"] == winner)
            result = json.loads((path := tmp_path / run / "result.json").read_text())
            sweep = [point | {"score": wins} for point in result["sweep"]]
            path.write_text(json.dumps(result | {"score": 1 - wins, "sweep": sweep}))
        run_cells([Cell(configs[0], (int(winner * 1000),), (0.001, 0.01))], Path(tmp_path))
        assert pool.trained[-1]["settings"]["learning_rate"] == winner
