"""The published comparison of memories, as the reader plays them."""

import pytest

from tools import chronicle
from tools.chronicle import CARD, FACTS, ID, card_of, run_at
from tools.runs import stored

RUNS = stored(chronicle.NAME)
AGAIN = [run for run in chronicle.planned() if run[0] == FACTS or run[3]["characters"] == 1000]


@pytest.mark.parametrize(("env_id", "name", "memory", "options"), AGAIN)
def test_the_first_episode_scores_as_it_did(env_id, name, memory, options):
    again = chronicle.played(env_id, name, memory, options, 1)
    assert again.score == run_at(RUNS, env_id, name, **options).details["episode_scores"][0]


def test_the_pages_are_current_and_what_they_say_holds():
    assert all(path.read_text() == text for path, text in chronicle.pages(RUNS).items())
    curves = chronicle.curves(RUNS)
    note = curves["scratchpad"][chronicle.BUDGETS.index(1000)].score
    assert note == 1 > max(run.score for run in curves["retrieval"]) + 0.3
    without = card_of(run_at(RUNS, FACTS, chronicle.UNLINKED, characters=CARD[0], k=1))
    assert without.kinds["a void fact"][0] == 0 and run_at(RUNS, FACTS, "cupmem", k=1).score == 1
    assert run_at(RUNS, ID, chronicle.STORE).score < 0.5
