from memenvs.baselines.benchmark import read_runs
from memenvs.baselines.reference.shipped import pretrained_folder
from memenvs.baselines.results.anchors import anchors
from memenvs.baselines.results.records import task_of
from tests.contract.support import over
from tools import versions

EASY = [env_id for env_id in versions.later_ids() if "-Easy-" in env_id]


@over([env_id for env_id in versions.later_ids() if env_id not in EASY])
def test_cheap_memories_close_little_of_the_gap(env_id):
    found = versions.closed(env_id)
    assert max(found.shortcut, found.repair, found.last_four) <= versions.MOST_CLOSED
    assert found.before > versions.MOST_CLOSED or env_id == "memenvs/ScavengerMaze-Hard-v1"


@over(EASY)
def test_every_published_lstm_learns_easy_within_five_cpu_minutes(env_id):
    (run,) = read_runs(pretrained_folder(env_id, "lstm"))
    assert anchors(task_of(run)).scale(run.score) >= 0.75 and run.cpu_seconds <= 300
