"""What the published lives show, in lives small enough to live here."""

from memenvs.baselines.benchmark import processes, worker
from memenvs.baselines.lifelong import Clear, FineTuning
from memenvs.lifelong import Block, Scenario, make_suite, run_life
from tools import lifelong


def test_a_skill_is_learnt_sooner_after_its_parts():
    """A small life: ignoring starred cards, alone and after the task that ignores nothing."""
    suite = make_suite("Skills-v0", tasks=3, static=0, boxes=2)

    def score(*blocks):
        scenario = Scenario(blocks=blocks, episodes=50, curve_points=1)
        return run_life(FineTuning, suite, scenario, num_envs=80, tuning=True).scores[-1][2]

    # Over seeds 0 to 2, the least lead was 0.24.
    assert score(Block([0], 80_000), Block([2], 40_000)) > score(Block([2], 40_000)) + 0.1


def test_replay_beats_fine_tuning_in_a_small_life():
    suite = make_suite("Spatial", tasks=2)
    scenario = Scenario.condensed(2, 20_000, episodes=100, curve_points=1)
    tuned, replayed = (
        run_life(method, suite, scenario, tuning=True).scores[-1] for method in (FineTuning, Clear)
    )
    # Over seeds 0 to 4, the least second score was 0.47, and the least lead 0.2.
    assert min(tuned[1], replayed[1]) > 0.3  # both learn the second task,
    assert replayed[0] > tuned[0] + 0.1  # and replay keeps the first


def test_a_life_that_the_tool_publishes_can_be_read(tmp_path, monkeypatch):
    monkeypatch.setattr(lifelong, "LIVES", tmp_path / "published")
    monkeypatch.setattr(processes, "LocalPool", lambda count: worker.ThisProcess())
    small = {"tasks": 2, "steps_per_task": 1280, "episodes": 2, "curve_points": 1}
    lifelong.publish_life(tmp_path, row := lifelong.Row("Skills", "finetune", small), 0)
    (life,) = row.lives()
    assert life.complete and not life.episodes and life.metrics["average_performance"] >= 0
