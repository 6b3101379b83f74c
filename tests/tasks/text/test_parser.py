import functools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memenvs.tasks.text.world.names import SPLITS
from tests.contract.support import over
from tests.tasks.text.support import CLEANING, COOKING, GAMES, HUNT, Game

SHORT_FORMS = {
    "go": ["go", "walk", "move", ""],
    "take": ["take", "get", "grab", "pick up"],
    "drop": ["drop", "put down"],
    "read": ["read", "x", "examine", "look at"],
    "close": ["close", "shut"],
    "put": ["put", "place", "insert"],
    "look": ["look", "l", "look around"],
    "inventory": ["inventory", "i", "inv"],
}
GLUE = "the a my in on with from of to up down it all door n north meal floor and then , . ?"


def meaning(game, text):
    """The name of the action that the text asks for, or else the reply."""
    action, reply = game.env.view.parse(text, game.env.batch.look()[0])
    return reply or game.env.setup.action_names[action]


@functools.cache
def moments(env_id):
    """A game, and its state at each step of a win and of some random play."""
    game, choices, states = Game(env_id, doors=0.5), random.Random(0), []
    game.solve(until=lambda command: states.append(game.env.batch.memory.copy()))
    for seed in range(1, 60):
        if game.over:
            game.restart(seed)
        states.append(game.env.batch.memory.copy())
        game.type(choices.choice(game.commands))
    return game, states


def some_moment(env_id, data):
    game, states = moments(env_id)
    game.env.batch.memory[:] = states[data.draw(st.integers(0, len(states) - 1))]
    game.state.elapsed = 0
    game.type("look")
    return game


def answer_leaves_the_world_alone(game, text):
    before, memory, reply = game.text, game.env.batch.memory.copy(), meaning(game, text)
    game.type(text)
    game.state.elapsed -= 1
    assert game.text == f"{reply}\n{before}" and game.env.observation_space.contains(game.text)
    assert game.reward == 0 and np.array_equal(game.env.batch.memory, memory)
    return reply


def kitchen():
    """Two onions and the knife are on the counter, and a potato is in hand."""
    game = Game(COOKING, 1, rooms=2, ingredients=1, distractors=3, doors=1.0)
    game.type("open fridge", "take potato")
    return game


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("n", "go north"),
        ("W.", "go west"),
        ("  Go   to the SOUTH ", "go south"),
        ("\ufeffeast\r\n", "go east"),
        ("\uff2c\uff2f\uff2f\uff2b", "look"),
        ("x kitchen", "look"),
        ("pick the knife up", "take knife"),
        ("Take the knife, please.", "take knife"),
        ("take red", "take red onion"),
        ("take carrot from the open fridge", "take carrot"),
        ("put my potato down", "drop potato"),
        ("put potato on the floor", "drop potato"),
        ("open door", "open west door"),
        ("open door to west", "open west door"),
        ("x cookbook", "read recipe"),
        ("cook potato with oven", "roast potato"),
        ("cook the raw potato on the bbq", "grill potato"),
        ("make meal", "prepare meal"),
    ],
)
def test_usual_wordings(text, command):
    assert meaning(kitchen(), text) == command


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("take onion", "Which do you mean, the red onion or the white onion?"),
        ("cut potato", "Do you want to slice, dice or chop the potato?"),
        ("cook potato", "Do you want to fry, roast or grill the potato?"),
        ("go", "Which way do you want to go: north, east, south or west?"),
        ("take", "What do you want to take?"),
        ("", "Type a command. Commands: go north"),
        ("xyzzy", "That is not a command. Commands: go north"),
        ("help", "Commands: go north"),
        ("x fridge", "The fridge holds a carrot."),
        ("x oven", "The oven will roast food"),
        ("x door", "Doors have no locks"),
        ("take unicorn", "You see no such thing here."),
        ("take stove", "You can't take the stove."),
        ("open potato", "You can't open the potato."),
        ("take recipe", "The recipe is pinned to the wall"),
        ("take knife from fridge", "You can't see that in the fridge."),
        ("slice potato with knife", "You aren't carrying the knife."),
        ("fry potato in oven", "The stove fries, the oven roasts"),
        ("take all", "Type one command at a time"),
        ("take knife and carrot", "Type one command at a time"),
        pytest.param("take knife " * 100_000, "That is too long.", id="megabyte"),
    ],
)
def test_replies(text, reply):
    assert answer_leaves_the_world_alone(kitchen(), text).startswith(reply)


def test_a_noun_means_the_thing_that_the_verb_can_apply_to():
    game = kitchen()
    game.type("take red onion")
    assert meaning(game, "take onion") == "take white onion"
    assert meaning(game, "drop onion") == "drop red onion"


def test_naming_the_key_or_the_knife_changes_nothing():
    hunt, cooking = Game(HUNT), kitchen()
    hunt.type("take key")
    cooking.type("take knife")
    assert meaning(hunt, "unlock locker with brass key") == "unlock golden locker"
    assert meaning(hunt, "unlock locker with iron key").startswith("You aren't carrying the iron")
    assert meaning(cooking, "slice the potato with the knife") == "slice potato"


def test_an_ambiguous_door_gets_a_question():
    game = Game(HUNT, 0, rooms=4, loops=1, doors=1.0)
    first, second = (name[5:] for name in game.commands if name.endswith("door"))
    assert meaning(game, "open door").startswith(f"Which do you mean, the {first} or the {second}?")


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize(
    ("env_id", "dials"),
    [
        (HUNT, {"rooms": 36, "keys": 12}),
        (CLEANING, {"rooms": 36, "things": 48, "surfaces": 32, "containers": 12}),
        (COOKING, {"rooms": 12, "ingredients": 6, "distractors": 10, "capacity": None}),
    ],
)
def test_no_name_is_mistaken_for_another_word(env_id, dials, split):
    game = Game(env_id, split=split, **dials)
    for name in game.env.setup.action_names:
        assert "door" in name or meaning(game, name.upper()) == name


@over(GAMES)
@settings(max_examples=100)
@given(data=st.data())
def test_case_spaces_articles_and_short_forms_do_not_matter(env_id, data):
    game = some_moment(env_id, data)
    command = data.draw(st.sampled_from([*game.commands, "look", "inventory"]))
    verb, *rest = command.split()
    words = data.draw(st.sampled_from(SHORT_FORMS.get(verb, [verb]))).split()
    if verb == "go" and data.draw(st.booleans()):
        rest = [rest[0][0]]
    elif rest and verb != "go":
        words += data.draw(st.sampled_from([[], ["the"], ["a"], ["an"]]))
    spaces, case = st.text(" \t", min_size=1, max_size=3), [str.lower, str.upper, str.title]
    text = "".join(data.draw(spaces) + data.draw(st.sampled_from(case))(w) for w in words + rest)
    assert meaning(game, text + data.draw(st.sampled_from(["", ".", " ", ".\r\n"]))) == command


@over(GAMES)
@settings(max_examples=100)
@given(
    data=st.data(),
    between=st.sampled_from([" ", ". ", ".", ", ", ";", "\n", " and ", " then ", " && "]),
)
def test_two_commands_at_once_do_nothing(env_id, data, between):
    game = some_moment(env_id, data)
    commands = st.sampled_from([*game.commands, "look", "inventory", "n", "i"])
    answer_leaves_the_world_alone(game, data.draw(commands) + between + data.draw(commands))


@over(GAMES)
@settings(max_examples=100)
@given(data=st.data())
def test_any_text_gets_an_answer(env_id, data):
    game = some_moment(env_id, data)
    names = game.env.setup.action_names
    verbs = [*{name.split()[0]: 0 for name in names}, "x", "put", "cook", "cut", "eat", "unlock"]
    near = st.sampled_from(sorted(set(game.text.lower().replace(".", "").split())))
    word = near | st.sampled_from(GLUE.split()) | st.text(st.characters(), max_size=5)
    sentence = st.tuples(st.sampled_from(verbs), st.lists(word, max_size=5).map(" ".join))
    text = data.draw(sentence.map(" ".join) | st.text(st.characters()))
    if meaning(game, text) in names:
        assert not game.type(text).endswith(":")
    else:
        assert answer_leaves_the_world_alone(game, text).isascii()


@over(GAMES)
def test_every_verb_with_every_pair_of_nouns_gets_an_answer(env_id):
    game = Game(env_id)
    game.solve(until=lambda command: "carrying nothing" not in game.text)
    stock, names = game.dials.stock, game.env.setup.action_names
    nouns = {kind: name for name, kind in stock.things + stock.fixtures}.values()
    verbs = "take drop put open close unlock read x cook cut fry slice eat prepare go look"
    for verb in verbs.split():
        for noun in nouns:
            for tail in ["", " with", *(f" on {other}" for other in nouns)]:
                found = meaning(game, f"{verb} {noun}{tail}")
                assert noun in found if found in names else found.endswith(":")
