import pytest

from memenvs import cli
from memenvs.baselines import load_agent, train_recipe
from memenvs.baselines.reference import shipped
from memenvs.baselines.results.folders import read_run
from tools import agents


@pytest.mark.parametrize("env_id", agents.ids())
def test_a_shipped_agent_still_earns_its_score(env_id):
    folder = shipped.pretrained_folder(env_id)
    agent, run = load_agent(folder), read_run(folder)
    found = agent.evaluate(episodes=24, greedy=False)
    assert abs(found.score - run.score) <= 0.05 + 3 * found.score_error


def test_a_small_version_of_the_recipe_learns(tmp_path):
    given = {"id": "memenvs/MemoryChain-v0", "steps": 120_000, "seed": 7, "episodes": 50}
    assert train_recipe("reference", tmp_path, tuning=True, **given)["score"] > 0.9


def test_the_commands_find_a_default_id_s_agent_without_a_core(tmp_path, capsys):
    assert cli.main(["evaluate", "--pretrained", "ColorCubes", "--episodes", "5"]) == 0
    gif = tmp_path / "cubes.gif"
    assert (
        cli.main(["record", "--pretrained", "ColorCubes", "--steps", "2", "--out", str(gif)]) == 0
    )
    assert "gru" in capsys.readouterr().out and gif.exists()
    assert cli.main(["evaluate", "--pretrained", "StaleFacts-v0"]) != 0
    assert "its newer version, memenvs/StaleFacts-v1" in capsys.readouterr().err
