"""The reader, the scorecard, and the memories that only they can tell apart."""

import itertools
import re
import sys
import tracemalloc

import numpy as np
import pytest

from memenvs.baselines.language import chat, readers, reference_scorecards
from memenvs.baselines.language.game import ChatGame
from memenvs.baselines.language.memories import CUPMem, Graph, Retrieval, cupmem
from memenvs.engine.setup import Setup
from tests.baselines.language.readers import CHAIN, First

STORY, FACTS = "memenvs/Chronicle-Easy-v1", "memenvs/StaleFacts-v1"
SHORT = {"pages": 8, "questions": 5}


def read(folder, env_id, memory, episodes=1, model="reader", merge_idle=False, **options):
    played = {"memory_options": options, "episodes": episodes, "merge_idle": merge_idle}
    dials = SHORT if "Chronicle" in env_id else {}
    return chat(env_id, model, memory=memory, dials=dials, out=folder, **played)


@pytest.mark.parametrize("env_id", [STORY, FACTS, "Chronicle-Easy-v0", "StaleFacts-v0"])
@pytest.mark.parametrize(
    ("memory", "options"),
    [
        ("full", {}),
        ("scratchpad", {"merge_idle": True, "characters": 600}),
        ("scratchpad", {"tail": True, "characters": 600}),
        ("notebook", {"entries": 20, "characters": 90}),
        ("prune", {"characters": 600}),
        ("cupmem", {}),
    ],
)
def test_the_reader_is_perfect_where_the_memory_shows_enough(tmp_path, env_id, memory, options):
    report = read(tmp_path, env_id, memory, **options)
    assert (report.score, report.invalid_moves, report.memory_errors) == (1, 0, 0)
    assert not report.warnings and report.scorecard.stale[0] == 0


@pytest.mark.parametrize("env_id", [STORY, FACTS])
def test_with_nothing_shown_the_reader_is_the_memoryless_policy(tmp_path, env_id):
    report = read(tmp_path, env_id, "none", 4)
    assert report.score == pytest.approx(report.reference_scores()["memoryless"])
    assert report.scorecard.unread[0] == report.scorecard.unread[1]


def test_a_graph_that_shows_every_fact_loses_little(tmp_path):
    report = read(tmp_path, STORY, "graph", 4, k=999, characters=99_999, depth=9, width=999)
    assert report.score >= 0.85


def test_voiding_what_depends_on_a_change_is_what_wins(tmp_path):
    whole = read(tmp_path / "whole", FACTS, "cupmem", 4, k=1).scorecard
    without = read(tmp_path / "without", FACTS, "cupmem", 4, k=1, propagate=False).scorecard
    void, valid = whole.kinds["a void fact"], whole.kinds["a valid fact"]
    assert void[0] == void[1] > 10 and valid[0] == valid[1] > 10
    assert without.kinds["a valid fact"] == valid and without.kinds["a void fact"][0] == 0
    assert without.stale == (void[1], 48) and sum(asked for _, asked in whole.ages.values()) == 48


def test_cupmem_follows_a_chain_and_says_what_ended_a_fact():
    said = ["Ada | home | Lima\nBo | car | van", "1. Ada, job, baker, while in Lima"]
    said += ["Void: none", "ada | Car | van | while a baker", "none", "Ada | Home | Oslo"]
    said += ["<think>2?</think>Void: 1", "Void: 1"]
    asked = []
    memory = CUPMem(lambda messages: asked.append(messages) or said[len(asked) - 1])
    for _ in range(4):
        memory.add("News of Ada.")
    assert [m[0]["content"] for m in asked].count(cupmem.REVIEW) == 4 and len(asked) == 8
    assert "baker" in asked[5][1]["content"] and "Bo" not in asked[5][1]["content"]
    assert memory.search("Is Ada's car free?", 1) == [
        "[4.2] ada, Car, void: it was van, until the job ended"
    ]
    assert "until the Home became Oslo" in memory.search("Ask Ada, the baker", 1)[0]
    assert memory.search("Who has a van?", 1) and not memory.search("Rain.", 9)


def test_any_model_gets_a_scorecard_beside_our_memories(tmp_path):
    def first_word(messages):
        return "continue" if not messages[1]["content"].endswith("?") else "Oslo"

    report = read(tmp_path, STORY, "retrieval", 2, first_word, characters=300)
    ours, card = reference_scorecards(report), report.scorecard
    assert {kind: asked for kind, (_, asked) in card.kinds.items()} == dict.fromkeys(
        ["home", "longest stay", "owner", "owner's home", "ships"], 2
    )
    assert card.kinds["ships"][0] == 0 and card.stale[1] == 6 and card.add_ms > 0
    assert card.stored_characters > card.given_characters > 8 * 40 * 20
    assert ours["scratchpad"].score == 1 and ours["scratchpad"].stored_characters <= 300
    assert ours["window"].score == pytest.approx(report.reference_scores()["memoryless"])


def test_a_stale_answer_and_an_age_by_hand():
    setup = Setup(STORY, {"events": 1})
    reading = readers.reading_for(setup)
    for line in ("Ada moves to Lima.", "Bruno moves to Perth.", "Ada and Bruno swap homes."):
        assert reading.mark(setup.words.read(line), 0, False, "") is None
    question = setup.words.read("Where does Ada live now?")

    def marked(town, shown=""):
        return reading.mark(question, setup.action_names.index(town), town == "Perth", shown)

    assert marked("Lima") == (["home"], 1, False, True, False)
    assert marked("Accra") == (["home"], 2, False, False, False)
    assert marked("Accra", "[1] Ada moves to Accra.") == (["home"], 3, False, True, True)
    assert marked("Perth").right


@pytest.mark.parametrize(
    ("shown", "question", "answer"),
    [
        ("- 2 May: ada settles in Lima", "Where does Ada live now?", "Lima"),
        (
            "Chen lives in Perth. Chen owns the lamp.",
            "Where does the owner of the lamp live now?",
            "Perth",
        ),
        (
            "[3] Lima has 7 ships.\n[4] One ship leaves Lima.",
            "How many ships are at Lima now?",
            "6",
        ),
        ("Ada relocated to Lima.", "Where does Ada live now?", "Oslo"),  # a guess
        ("Ada lives in Split.", "Where does Ada live now?", "Oslo"),  # no town of this story
    ],
)
def test_what_the_reader_can_read(shown, question, answer):
    setup = Setup(STORY)
    action = readers.reading_for(setup).answer(shown, setup.words.read(question))
    assert setup.action_names[action] == answer


def test_a_memory_that_rewords_its_facts_is_marked_and_one_that_asks_is_refused(tmp_path):
    class Rewording(First):
        def add(self, text):
            super().add(re.sub(r"\w+ now \w+", "It is said that one", text))

    class Asking(First):
        def __init__(self, llm):
            self.add = lambda text: llm([{"role": "user", "content": text}])

    report = read(tmp_path / "reworded", FACTS, Rewording)
    assert report.label == "reader (Rewording, not understood)" and report.is_void
    with pytest.raises(ValueError, match="needs a real model"):
        read(tmp_path / "asking", FACTS, Asking)
    with pytest.raises(ValueError, match="reader plays Chronicle and StaleFacts"):
        read(tmp_path / "chain", CHAIN, "full")


@pytest.mark.parametrize("kind", [Retrieval, Graph])
def test_a_late_turn_costs_little_more_than_an_early_one(kind):
    """The graph's model outdates nothing, so its facts pile up too."""
    game = ChatGame("memenvs/Chronicle-Hard-v1", {"pages": 150, "questions": 1}, "none")
    page, _ = game.env.reset(seed=0)
    scripts = {"extract": game.witness.reading.triplets, "outdated": lambda stored, new: []}
    early, late = (kind(**scripts if kind is Graph else {}) for _ in range(2))

    def turn(memory):
        """The calls that it makes, and the peak of its bytes, which counts NumPy's work."""
        calls = itertools.count()
        tracemalloc.start()
        sys.setprofile(lambda *event: next(calls))
        try:
            memory.search(page, 10)
            peak = tracemalloc.get_traced_memory()[1]
            memory.add(page)
        finally:
            sys.setprofile(None)
            tracemalloc.stop()
        return np.array([next(calls), peak])

    ratios = []
    for number in range(150):
        if number < 147:
            for memory in [late, early][: 1 + (number < 10)]:
                memory.add(page)
        else:
            ratios.append(turn(late) / turn(early))
        page = game.env.step("continue")[0]
    assert (np.median(ratios, axis=0) < 3).all()
