import collections
import re

import gymnasium as gym
import numpy as np
import pytest

import memenvs
from memenvs.baselines.results.anchors import REFERENCE
from memenvs.engine.batch import Batch
from memenvs.engine.setup import Setup
from memenvs.support.files import read_json
from memenvs.tasks.text.chronicle import names, players, rules, words

EASY, DEFAULT, HARD = (f"memenvs/Chronicle{preset}-v0" for preset in ("-Easy", "", "-Hard"))
NEW = "memenvs/Chronicle-Easy-v1"
SMALL = {"people": 4, "things": 2, "places": 3}


def turns(env_id, seed=0, **dials):
    """What the solver reads and types."""
    env, solver = gym.make(env_id, **dials), memenvs.solver(env_id, **dials)
    text, info = env.reset(seed=seed)
    played = []
    while "score" not in info:
        played.append((text, solver.act(text)))
        text, *_, info = env.step(played[-1][1])
    assert info["won"] and text == words.END
    return played


class Reader:
    """Follows the instructions on the sentences alone, and shares no code with the task."""

    def __init__(self):
        self.homes, self.sales = {}, collections.defaultdict(list)
        self.ships = collections.Counter()

    def read(self, line):
        if found := re.fullmatch(r"(\w+) and (\w+) swap homes\.", line):
            first, second = self.homes.pop(found[1]), self.homes.pop(found[2])
            self.homes |= {found[1]: second, found[2]: first}
            assert first != second
        elif found := re.fullmatch(r"The (\w+) and the (\w+) swap owners\.", line):
            one, other = found.groups()
            self.sales[one], self.sales[other] = self.sales[other][-1:], self.sales[one][-1:]
        elif found := re.fullmatch(r"(\w+) and (\w+) swap fleets\.", line):
            one, other = found.groups()
            self.ships[one], self.ships[other] = self.ships[other], self.ships[one]
        elif found := re.fullmatch(r"(\w+) moves to (\w+)('s town)?\.", line):
            town = self.homes[found[2]] if found[3] else found[2]
            assert self.homes.pop(found[1], None) != town
            self.homes[found[1]] = town
        elif found := re.fullmatch(r"The (\w+) is sold to (\w+)\.", line):
            assert self.sales[found[1]][-1:] != [found[2]]
            self.sales[found[1]].append(found[2])
        elif found := re.fullmatch(r"The last sale of the (\w+) is cancelled\.", line):
            self.sales[found[1]].pop()
            assert self.sales[found[1]]
        elif found := re.fullmatch(r"(\w+) ships? (dock|sail)s? (?:at|from) (\w+)\.", line):
            count = names.NUMBERS.index(found[1].lower())
            self.ships[found[3]] += count if found[2] == "dock" else -count
            assert 0 <= self.ships[found[3]] <= 9
        else:
            self.ships[re.fullmatch(r"A storm leaves no ship at (\w+)\.", line)[1]] = 0

    def answer(self, question):
        *_, last = named = re.findall(r"\w+", re.sub(r"( live)? now\?", "", question))
        if question.startswith("Who has"):
            return next(person for person in self.homes if person in named)
        if question.startswith("How many"):
            return str(self.ships[last])
        owner = self.sales[last][-1] if "the" in named else last
        return owner if question.startswith("Who") else self.homes[owner]


def test_a_worked_story():
    setup = Setup(EASY)
    ledger = players.Ledger(setup.dials)

    def tell(*lines):
        ledger.enter(words.events_in("\n".join(lines)))

    def ask(question):
        return setup.action_names[ledger.respond(setup.words.read(question))]

    tell("Ada moves to Lima.", "Bruno moves to Perth.", "Chen moves to Ada's town.")
    tell("Ada moves to Accra.", "The lamp is sold to Chen.", "The lamp is sold to Bruno.")
    assert ask("Where does Chen live now?") == "Lima"  # Chen did not follow Ada
    assert ask("Who has gone longest without moving: Ada, Bruno or Chen?") == "Bruno"
    assert ask("Where does the owner of the lamp live now?") == "Perth"
    tell("The last sale of the lamp is cancelled.", "Six ships dock at Lima.")
    assert ask("Who owns the lamp now?") == "Chen"
    tell("A storm leaves no ship at Lima.", "Four ships dock at Lima.", "One ship sails from Lima.")
    assert ask("How many ships are at Lima now?") == "3"


@pytest.mark.parametrize(
    ("env_id", "dials"),
    [
        (DEFAULT, {}),
        (HARD, {"pages": 12}),
        (EASY, {"events": 1, "questions": 40}),  # the introductions take nearly every page
        (EASY, {"people": 3, "things": 1, "places": 2, "rest": 1, "indirect": 1, "cancelled": 1}),
        ("memenvs/Chronicle-v1", {}),
        (NEW, {"people": 3, "things": 1, "places": 2, "rest": 1, "swaps": 1, "questions": 200}),
    ],
)
def test_every_line_is_an_event_and_the_instructions_give_the_answers(env_id, dials):
    reader, setup, asked = Reader(), Setup(env_id, dials), 0
    for text, command in turns(env_id, **dials):
        assert len(text) <= setup.words.max_length
        if text.endswith("?"):
            assert command == reader.answer(text)
            asked += 1
        else:
            for line in text.split("\n"):
                reader.read(words.sentences()[words.meanings()[line]])
    assert asked == setup.dials.questions


def test_the_sizes_of_the_histories():
    # GPT-2's tokenizer gives 3.3 characters a token.
    for env_id, tokens in ((EASY, 8000), (DEFAULT, 100_000), (HARD, 1_000_000)):
        size = sum(len(f"{text}\n> {command}\n") for text, command in turns(env_id))
        assert size / 3.3 == pytest.approx(tokens, rel=0.05)
    assert Setup(DEFAULT).time_limit <= 200


def test_no_two_names_or_sentences_are_alike():
    every = [name.lower() for name in (*names.PEOPLE, *names.PLACES, *names.THINGS)]
    assert len(set(every)) == len(every) == 64 + 32 + 64
    said = list(words.sentences().values())
    assert len(words.meanings()) == words.WORDINGS * len(said)
    assert max(map(len, words.meanings())) < words.VariedWords.longest_event
    first = [text for event, text in words.sentences().items() if event[0] <= rules.STORM]
    assert max(map(len, first)) < words.LONGEST_EVENT


def test_an_event_comes_in_several_wordings_in_the_new_version_alone():
    for env_id, most in ((EASY, 1), (NEW, words.WORDINGS)):
        ways = collections.defaultdict(set)
        for text, _ in turns(env_id):
            for line in text.split("\n") * (not text.endswith("?")):
                ways[words.meanings()[line]].add(line)
        assert max(map(len, ways.values())) == most


@pytest.mark.parametrize("preset", ["-Easy", "", "-Hard"])
def test_the_last_eight_lines_solve_the_old_version_and_not_the_new(preset):
    stored, closed = read_json(REFERENCE / "scores.json")["scores"], []
    for version in (0, 1):
        found = stored[f"memenvs/Chronicle{preset}-v{version}"]
        closed.append(
            (found["controls"]["last_lines"] - found["memoryless"])
            / (found["solver"] - found["memoryless"])
        )
    assert closed[0] > 0.85 and closed[1] <= 0.5


@pytest.mark.parametrize("env_id", [EASY, NEW])
def test_a_question_says_nothing_of_its_answer(env_id):
    """The ceiling's claim: given the whole observation, the answers that fit are equally likely."""
    setup = Setup(env_id, SMALL | {"pages": 8, "events": 6, "questions": 5, "rest": 3})
    batch = Batch(setup, 6000)
    batch.seed(np.arange(batch.size, dtype=np.uint64))
    observations, counts = batch.reset(), collections.defaultdict(collections.Counter)
    for _ in range(8 + 5):
        if observations[0, 0]:
            questions = map(tuple, observations[:, :4].tolist())
            for question, answer in zip(questions, batch.column("answer").tolist(), strict=True):
                counts[question][answer] += 1
        observations = batch.step(np.zeros(batch.size, int), reset_ended=False).observations
    statistic = freedom = best = 0
    for question, answers in counts.items():
        fitting = setup.masks(np.pad(question, (0, 18))).nonzero()[0].tolist()
        assert set(answers) == set(fitting)
        expected = answers.total() / len(fitting)
        statistic += sum((count - expected) ** 2 / expected for count in answers.values())
        freedom += len(fitting) - 1
        best += expected / (5 * batch.size)
    assert statistic < freedom + 4 * (2 * freedom) ** 0.5  # chi-squared
    assert best == pytest.approx(rules.ceiling(setup.dials))


def test_answers_lie_far_back_and_have_been_overwritten():
    env, ages, rewritten = gym.make(DEFAULT, view="array").unwrapped, [], []
    for seed in range(5):
        observation, info = env.reset(seed=seed)
        while "score" not in info:
            if observation[0] == rules.HOME:
                state = env.batch.state()
                changed = state.changed[int(observation[1])]
                ages.append((state.told - changed) / env.setup.dials.events)
                rewritten.append(changed > env.setup.dials.subjects)
            observation, *_, info = env.step(0)
    assert all(rewritten) and np.median(ages) > env.setup.dials.rest / 2


@pytest.mark.parametrize(
    ("question", "typed", "meant"),
    [
        ("Where does Ada live now?", "In Lima.", "Lima"),
        ("Who owns the lamp now?", "bruno", "Bruno"),
        ("How many ships are at Oslo now?", "Three ships", "3"),
        ("How many ships are at Oslo now?", "none", "0"),
        ("How many ships are at Oslo now?", "12", "Type a number from 0 to 9."),
        ("Where does Ada live now?", "Paris", "Type the name of one town."),
        ("Who has gone longest without moving: Gus, Ada or Chen?", "?", "Type Gus, Ada or Chen."),
    ],
)
def test_what_people_type(question, typed, meant):
    setup = Setup(EASY)
    parsed = setup.words.parse(typed, setup.words.read(question))
    assert (
        parsed.endswith(meant) if isinstance(parsed, str) else setup.action_names[parsed] == meant
    )


def test_mistakes_are_named():
    with pytest.raises(ValueError, match=r"pages x events \(20\) must be at least .* \(80\)"):
        gym.make(DEFAULT, pages=2, events=10)
    with pytest.raises(ValueError, match="same id and dials"):
        memenvs.solver(DEFAULT).act(turns(EASY)[0][0])
    page = np.full(Setup(EASY).observation_size, 64, np.float32)
    page[0] = 0
    with pytest.raises(ValueError, match="out of range"):
        memenvs.solver(EASY, view="array").act(page)
