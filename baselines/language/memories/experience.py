"""Memories that last from episode to episode. Each reads once, at an episode's start."""

from __future__ import annotations

import abc
from dataclasses import dataclass

import numpy as np

from memenvs.baselines.language.memories.index import Embed, make_index
from memenvs.baselines.language.memories.llm import LLM, consult
from memenvs.support.checks import checked_flag, checked_integer, checked_number

REFLECT = (
    "You failed at this game. In a few sentences, say what went wrong, and give a plan for the "
    "next try. Name the facts and commands that matter."
)
SUMMARISE = (
    "You won this game. In a few sentences, write down how, for somebody who will play a similar "
    "one. Name the facts and commands that matter."
)
_GAP = "\n(...)\n"


class Experience(abc.ABC):
    """Gathers an episode's turns. Its *task* is its first observation, the first query."""

    def __init__(self, length: int, success: float) -> None:
        self.length = checked_integer("length", length, 100, 1_000_000)
        self.success = checked_number("success", success, -1e9, 1e9)
        self.reset()

    @abc.abstractmethod
    def _clear(self) -> None: ...

    @abc.abstractmethod
    def _choose(self, task: str, k: int) -> list[str]: ...

    @abc.abstractmethod
    def _learn(self, task: str, played: str, score: float) -> None: ...

    def reset(self) -> None:
        self._task: str | None = None
        self._turns: list[str] = []
        self._chosen: list[str] = []
        self._clear()

    def add(self, text: str) -> None:
        self._turns.append(text)

    def search(self, query: str, k: int) -> list[str]:
        if self._task is None:
            self._task, self._chosen = query, self._choose(query, k)
        return self._chosen

    def end_episode(self, score: float) -> None:
        if self._task is not None and self._turns:
            self._learn(self._task, "\n".join(self._turns), score)
        self._task, self._turns = None, []

    def _example(self, played: str, score: float, lesson: str = "") -> str:
        """At most `length` characters. A long game loses the lines in its middle."""
        outcome = "won" if score >= self.success else "failed"
        heading = f"An earlier game, {outcome} with a score of {score:.2f}:"
        text = "\n".join(filter(None, [heading, lesson[: self.length // 3], played]))
        half = (self.length - len(_GAP)) // 2
        start, end = text[:half].rsplit("\n", 1)[0], text[-half:].split("\n", 1)[-1]
        return text if len(text) <= self.length else start + _GAP + end


class ExpRAG(Experience):
    """After Evo-Memory's ExpRAG (arXiv 2511.20857): shows the earlier games that began most alike.

    It calls no model. A game that scored `success` or more counts as won, and with
    `failures=False` only those are kept.
    """

    def __init__(
        self,
        *,
        failures: bool = True,
        length: int = 1500,
        success: float = 1.0,
        embed: Embed | None = None,
    ) -> None:
        self.failures, self.embed = checked_flag("failures", failures), embed
        super().__init__(length, success)

    def _clear(self) -> None:
        self._index = make_index(self.embed)
        self._examples: list[str] = []

    def _choose(self, task: str, k: int) -> list[str]:
        return [self._examples[number] for number in self._index.nearest(task, k)]

    def _learn(self, task: str, played: str, score: float) -> None:
        if self.failures or score >= self.success:
            self._index.add([task])
            self._examples.append(self._example(played, score))


class Reflexion(Experience):
    """After Reflexion (arXiv 2303.11366): after a failure, `llm` writes a plan for the next try.

    The latest plans are shown when the very same task comes again. There is no search, so it is
    for streams that repeat a level. The paper's prompt has two worked examples, and ours has none.
    """

    def __init__(self, llm: LLM, *, length: int = 600, success: float = 1.0) -> None:
        self.llm = llm
        super().__init__(length, success)

    def _clear(self) -> None:
        self._plans: dict[str, list[str]] = {}

    def _choose(self, task: str, k: int) -> list[str]:
        return self._plans.get(task, [])[::-1][:k]

    def _learn(self, task: str, played: str, score: float) -> None:
        if score < self.success:
            material = "\n\n".join([*self._chosen[::-1], played, f"Score: {score:.2f}"])
            plans = self._plans.setdefault(task, [])
            plan = (
                f"Your plan after failure {len(plans) + 1}: {consult(self.llm, REFLECT, material)}"
            )
            plans.append(plan[: self.length])


@dataclass
class Kept:
    """An experience, and how well the games went in which it was shown."""

    text: str
    value: float = 0.0


class MemRL(Experience):
    """After MemRL (arXiv 2601.03192): shows experiences that are both near and known to help.

    `llm` writes a lesson from each game. The entries of the `tasks` nearest tasks are candidates.
    They are ranked by similarity and value, both standardised, with `weight` on the value. When the
    game ends, the value of each that was shown moves by `rate` towards 1 for a win, or else -1.

    The paper standardises similarity by constants of its embedder, updates after a batch of games,
    and files nearly equal tasks together. We use the candidates' own mean and spread, update after
    each game, and file equal tasks together. `threshold` is the least similarity that counts.
    """

    def __init__(
        self,
        llm: LLM,
        *,
        tasks: int = 5,
        weight: float = 0.5,
        rate: float = 0.3,
        threshold: float = 0.0,
        length: int = 1500,
        success: float = 1.0,
        embed: Embed | None = None,
    ) -> None:
        self.llm, self.embed = llm, embed
        self.tasks = checked_integer("tasks", tasks, 1, 100_000)
        self.weight = checked_number("weight", weight, 0.0, 1.0)
        self.rate = checked_number("rate", rate, 0.0, 1.0)
        self.threshold = checked_number("threshold", threshold, -1.0, 1e9)
        super().__init__(length, success)

    def _clear(self) -> None:
        self._index = make_index(self.embed)
        self.entries: dict[str, list[Kept]] = {}  # by task, in the order of the index
        self._shown: list[Kept] = []

    def _choose(self, task: str, k: int) -> list[str]:
        filed = list(self.entries.values())
        near = [
            (entry, similarity)
            for number, similarity in self._index.nearest(task, self.tasks).items()
            if similarity >= self.threshold
            for entry in reversed(filed[number])
        ]
        self._shown = []
        if near:
            similarities = _standardised([similarity for _, similarity in near])
            values = _standardised([entry.value for entry, _ in near])
            ranks = (1 - self.weight) * similarities + self.weight * values
            self._shown = [near[place][0] for place in (-ranks).argsort(kind="stable")[:k]]
        return [entry.text for entry in self._shown]

    def _learn(self, task: str, played: str, score: float) -> None:
        won = score >= self.success
        lesson = consult(self.llm, SUMMARISE if won else REFLECT, f"{played}\n\nScore: {score:.2f}")
        for entry in self._shown:
            entry.value += self.rate * ((1.0 if won else -1.0) - entry.value)
        if task not in self.entries:
            self._index.add([task])
        self.entries.setdefault(task, []).append(Kept(self._example(played, score, lesson)))


def _standardised(numbers: list[float]) -> np.typing.NDArray[np.float64]:
    spread = np.std(numbers) if max(numbers) > min(numbers) else np.inf
    return np.asarray((np.array(numbers) - np.mean(numbers)) / spread).clip(-3.0, 3.0)
