"""What each memory allows on Chronicle, at each budget: `python -m tools.chronicle [--measure]`.

It refreshes the tables of docs/chronicle.md and their figure from the stored counts. With
`--measure` it first plays the episodes again.
"""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from memenvs import wrappers
from memenvs.baselines.language.memories import Graph, Retrieval
from memenvs.baselines.report import drawing
from memenvs.baselines.report.statistics import of_seeds
from memenvs.engine.env import TaskEnv
from memenvs.engine.seeds import episode_seeds
from memenvs.support.files import read_json, write_atomically, write_json
from memenvs.tasks.text.chronicle import rules
from memenvs.tasks.text.chronicle.players import Ledger, question_in
from memenvs.tasks.text.chronicle.words import events_in
from memenvs.wrappers.text.base import NOW
from tools import chronicle_readers as readers
from tools.palette import paletted
from tools.parts import filled, table

ROOT = Path(__file__).parents[1]
FILE = ROOT / "baselines" / "reference" / "chronicle.json"
PAGE = ROOT / "docs" / "chronicle.md"
PICTURE = ROOT / "assets" / "chronicle-budgets.png"
ID, EPISODES = "memenvs/Chronicle-v0", 15
BUDGETS = (250, 500, 1000, 2000, 8000, 32_000, 128_000, 512_000)
LOOK_UPS = (rules.HOME, rules.OWNER, rules.OWNERS_HOME)  # questions whose facts can go stale
SUMMARY = len("[1] Summary: \n")  # what a pruned history puts around a note
EVERYTHING = 100_000  # hits of a search, so that only the budget limits them
LINES = {  # notebook and prune would lie under scratchpad
    "window": ("#8f8f8f", "x"),
    "retrieval": ("#d9480f", "^"),
    "retrieval, by sentence": ("#f0a202", "v"),
    "graph": ("#00875a", "D"),
    "scratchpad": ("#0b5cad", "o"),
}


class Searches:
    """A store that serves several plays of one episode: the first searches, the others replay.

    It is not told the moves, which alone differ between those plays.
    """

    def __init__(self, memory: wrappers.Memory) -> None:
        self.memory = memory
        self.found: list[list[str]] = []
        self.plays = self.asked = 0

    def reset(self) -> None:
        self.plays, self.asked = self.plays + 1, 0

    def add(self, text: str) -> None:
        if self.plays == 1:
            self.memory.add(text.rpartition("\n> ")[0])

    def search(self, query: str, k: int) -> list[str]:
        if self.plays == 1:  # a page needs no answer
            self.found.append(self.memory.search(query, k) if query.endswith("?") else [])
        self.asked += 1
        return self.found[self.asked - 1]


class Method(NamedTuple):
    """A memory at a budget, how its context is read, and any tags by which a reply writes it."""

    wrap: Callable[[gym.Env[str, str], int], Any]
    read: Callable[[rules.ChronicleDials, str], Ledger]
    tags: str = ""  # with {} for the note


def _searched(memory: wrappers.Memory) -> Callable[[gym.Env[str, str], int], Any]:
    store = Searches(memory)
    return lambda env, size: wrappers.MemoryStore(env, store, k=EVERYTHING, characters=size)


def methods() -> dict[str, Method]:
    """For one episode."""
    graph = Graph(extract=readers.extract, outdated=readers.outdated, depth=4, width=20, episodes=0)
    return {
        "window": Method(
            lambda env, size: wrappers.History(env, characters=size), readers.from_events
        ),
        "retrieval": Method(_searched(Retrieval()), readers.from_events),
        "retrieval, by sentence": Method(_searched(Retrieval(chunk=1)), readers.from_events),
        "graph": Method(_searched(graph), readers.from_graph),
        "scratchpad": Method(
            lambda env, size: wrappers.Scratchpad(env, characters=size),
            readers.from_note,
            "<note>{}</note>",
        ),
        "notebook": Method(  # of one entry, which each reply replaces
            lambda env, size: wrappers.Notebook(env, entries=1, characters=size),
            readers.from_note,
            '<add>{0}</add><update id="1">{0}</update>',
        ),
        "prune": Method(
            lambda env, size: wrappers.PrunableHistory(env, characters=size + SUMMARY),
            readers.from_note,
            '<prune ids="1-1000000">{}</prune>',
        ),
    }


def play(method: Method, env_id: str, seed: int, budget: int) -> tuple[int, int]:
    """The right answers of one episode, and the stale ones."""
    task = TaskEnv(env_id, "text")
    dials, words = task.setup.dials, task.setup.words
    env = method.wrap(task, budget)
    if not method.tags:
        env = wrappers.MergeIdle(env)
    context, info = env.reset(seed=seed)
    stale = 0
    while "score" not in info:
        shown, _, now = context.rpartition(NOW)
        ledger, move, found = method.read(dials, shown), "continue", False
        if now.endswith("?"):
            question = words.read(now)
            move = task.setup.action_names[ledger.respond(question)]
            found = question[0] in LOOK_UPS and ledger.recall(question_in(question)) != rules.NONE
        else:
            ledger.enter(events_in(now))
        note = method.tags.format(readers.to_note(ledger, budget)) if method.tags else ""
        context, reward, _, _, info = env.step(f"{note}<action>{move}</action>")
        stale += found and not reward
    return info["points"], int(stale)


def measure(env_id: str, episodes: int, budgets: Sequence[int]) -> dict[str, Any]:
    """Memory -> "right" or "stale" -> a count for each budget and evaluation episode."""
    played: dict[str, list[Any]] = {}
    for seed in episode_seeds(episodes):
        for name, method in methods().items():
            played.setdefault(name, []).append([play(method, env_id, seed, b) for b in budgets])
    return {
        name: dict(zip(("right", "stale"), np.transpose(counts).tolist(), strict=True))
        for name, counts in played.items()
    }


def shares(stored: dict[str, Any], count: str) -> dict[str, Any]:
    """Memory -> for each budget, the mean share and the two ends of its 95% interval."""
    asked = stored["questions"] * (1 if count == "right" else len(LOOK_UPS) / rules.QUESTION_KINDS)

    def summary(episodes: list[int]) -> list[float]:
        value, interval = of_seeds(np.divide(episodes, asked), lambda x: x.mean(axis=-1)).summary
        return [value, *(interval or (value, value))]

    return {name: np.array([*map(summary, own[count])]) for name, own in stored["counts"].items()}


def page(stored: dict[str, Any]) -> str:
    """What the page should hold."""
    header, parts = ["Memory", *(f"{budget:,}" for budget in stored["budgets"])], {}
    for count in ("right", "stale"):
        found = shares(stored, count)
        rows = [[_label(name), *own[:, 0].tolist()] for name, own in found.items()]
        reach = max(np.abs(own[:, 1:] - own[:, :1]).max() for own in found.values())
        episodes = len(stored["counts"]["window"][count][0])
        parts[count] = (
            f"{table(header, rows)}\n\nMeans of {episodes} episodes. "
            f"No 95% interval reaches further than {np.ceil(100 * reach) / 100:.2f} from its mean."
        )
    return filled(parts)[PAGE]


def _label(name: str) -> str:
    memory, comma, variant = name.partition(",")
    return f"`{memory}`{comma}{variant}"


def figure(stored: dict[str, Any]) -> bytes:
    titles = {"right": "Score", "stale": "Stale answers about homes and owners"}
    with drawing.house_style():
        canvas = Figure((drawing.WIDTH, 2.7), layout="constrained")
        for axes, (count, title) in zip(canvas.subplots(1, 2), titles.items(), strict=True):
            found = shares(stored, count)
            for name, (colour, marker) in LINES.items():
                mean, low, high = found[name].T
                style = drawing.Style(colour, marker, "-", 0)
                axes.plot(stored["budgets"], mean, label=name, **style.line)
                axes.fill_between(stored["budgets"], low, high, **style.band(len(LINES)))
            axes.set(title=title, xscale="log", ylim=(-0.03, 1.03), xlabel="budget in characters")
            axes.xaxis.set_major_formatter("{x:,.0f}")
        canvas.legend(handles=axes.lines, loc="outside lower center", ncols=5, frameon=False)
        whole = io.BytesIO()
        canvas.savefig(whole, dpi=130)
    return paletted(whole.getvalue())


if __name__ == "__main__":
    if sys.argv[1:] == ["--measure"]:
        setting = {"id": ID, "questions": TaskEnv(ID).setup.dials.questions, "budgets": BUDGETS}
        counts = measure(ID, EPISODES, BUDGETS)
        write_json(FILE, {"format_version": 1, **setting, "counts": counts})
    write_atomically(PAGE, page(read_json(FILE)))
    write_atomically(PICTURE, figure(read_json(FILE)))
