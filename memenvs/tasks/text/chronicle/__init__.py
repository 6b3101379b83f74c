"""A story too long for a context, in which the facts that matter fit in a small note.

Question:
    Can a memory keep a small world current through a history that is too long to reread?

Observation:
    A page of events, or one question. People move between towns, things are sold, and ships come
    and go. A move or a sale overwrites the one before. A cancellation voids the last sale, and a
    storm voids every arrival at a port. Some moves name no town, only a person who lives there.

    In the array view an event is three integers: its kind, its subject, and a place, a person or a
    number of ships. A question is four: its kind and what it names. The rest is 0.

Actions:
    Continue, or name a count, a place or a person. Five kinds of question come in turn: where a
    person lives, who owns a thing, where its owner lives, which of three people has gone longest
    without moving, and how many ships are at a port. The mask marks the answers that fit.

Reward:
    1 for a right answer and 0 for a wrong one.

Ending:
    After the last question. Score is the share answered rightly, and success is all of them. The
    time limit is a quarter more than the pages and questions, so it matters only in the text view.

Notes:
    The first events introduce every subject: each person, thing and place. After that, half of
    them are busy at any time and the others rest, and they take turns at random. Questions begin
    after a quarter of the pages. They prefer a subject that has changed since it was introduced or
    last asked about, and has then been quiet for `rest` / 2 pages or more. So the answer lies far
    back, at the end of a run of events that were true once.
    [Outgrowing a context](../chronicle.md) compares language agents' memories on this task.

    No rule favours one name over another, every count of ships is equally likely at all times,
    and a question is chosen without looking at its answer. So all answers that fit are equally
    likely, which proves the ceiling.

    The control `last_mention` is a table with a row for each subject. It gets order right, and
    plain moves and sales. It fails wherever an answer rests on two events or more. But
    `last_lines` keeps eight and nothing current, and nearly solves this version.

Source:
    Ours. Like BABILong (arXiv 2406.10149), it asks about simulated people and things in a very long
    text. BABILong hides a few facts among sentences from books; here every sentence is an event.
"""

from memenvs.engine import Control, Each, Part, Task
from memenvs.tasks.text.chronicle import controls, players, rules, words

TASK = Task(
    name="Chronicle",
    family="text",
    kind="rewriting",
    doc=__doc__,
    dials=rules.ChronicleDials,
    presets={
        "Easy": {"pages": 24, "events": 40, "questions": 15, "rest": 8}
        | {"people": 8, "things": 8, "places": 6},
        "Hard": {"pages": 500, "events": 240, "questions": 100, "rest": 150}
        | {"people": 64, "things": 64, "places": 32},
    },
    state=rules.Story,
    actions=words.action_names,
    observation_size=rules.observation_size,
    hidden_size=lambda dials: dials.subjects + dials.things + dials.people,
    observation_parts=lambda dials: [
        Part("question", 1, "1 to 5: home, owner, owner's home, longest stay, ships; 0 on a page"),
        Part("named", rules.RIVALS, "The person, thing or place asked about, or three people"),
        Each(
            dials.events,
            Part(
                "event", 1, "1 to 7: move, move to a person, sale, cancellation, dock, sail, storm"
            ),
            Part("subject", 1, "The person who moves, the thing that is sold, or the port"),
            Part("value", 1, "The new town, its resident, the buyer, or the number of ships"),
        ),
    ],
    hidden_parts=lambda dials: [
        Part("homes", dials.people, "Each person's town"),
        Part("owners", dials.things, "Each thing's owner"),
        Part("ships", dials.places, "The ships at each port"),
        Part("former_owners", dials.things, "1 + whom a cancellation would give it to, or 0"),
        Part("stays", dials.people, "For each person, how many have gone longer without moving"),
    ],
    bounds=(0, rules.MOST_NAMES),
    time_limit=lambda dials: 5 * (dials.pages + dials.questions) // 4,
    max_return=lambda dials: dials.questions,
    reset=rules.reset,
    step=rules.step,
    observe=rules.observe,
    reveal=rules.reveal,
    score=rules.score,
    mask=rules.mask,
    answer=rules.answer,
    public=("points", "max_points"),
    solver=players.Solver,
    memoryless=players.memoryless,
    controls={
        "never_overwrite": Control(controls.NeverOverwrite, "the first event about each subject"),
        "commonest": Control(controls.Commonest, "how often each event has happened"),
        "last_page": Control(lambda dials: controls.LastPages(dials, 1), "the last page"),
        "last_tenth": Control(
            lambda dials: controls.LastPages(dials, max(1, dials.pages // 10)),
            "the latest pages, up to a tenth of all",
        ),
        "last_mention": Control(
            controls.LastMention, "the latest event about each subject that the question names"
        ),
        "last_lines": Control(
            lambda dials: controls.LastLines(dials, 8), "the last eight events about each subject"
        ),
    },
    ceiling=rules.ceiling,
    words=words.ChronicleWords,
    scene="memenvs.tasks.text.chronicle.picture:SCENE",
)
