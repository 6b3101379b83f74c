"""Find the texts nearest to a query, by BM25 or by an embedding function."""

from __future__ import annotations

import collections
import contextlib
import functools
import math
import re
import sqlite3
from array import array
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

Embed: TypeAlias = Callable[[list[str]], Any]  # texts -> a vector for each
MOST_MATCHES = 10_000  # pairs of a word and a text that one search looks at
K1, B = 1.2, 0.75  # of BM25
_WORD = re.compile(r"[^\W_]+")
# Left out of a query. Otherwise a question would find earlier questions, and not their answers.
_STOP_WORDS = re.compile(
    "an?|the|and|or|of|to|in|on|at|is|are|was|were|do|does|did|it|you|your"
    "|what|which|who|where|when|how"
)


class Index(Protocol):
    """Texts are numbered from 0, in the order in which they were added."""

    def add(self, texts: Sequence[str]) -> None: ...

    def nearest(self, query: str, count: int) -> dict[int, float]:
        """Numbers with their similarities, the nearest first, and among equals the newest."""

    def similarities(self, query: str, numbers: Sequence[int]) -> dict[int, float]:
        """Of just these texts, at a cost that does not grow with the others."""


def make_index(embed: Embed | None) -> Index:
    if embed is not None and not callable(embed):
        raise ValueError(f"embed must be a function from texts to vectors, not {embed!r:.80}")
    return WordIndex() if embed is None else VectorIndex(embed)


@functools.lru_cache(100_000)
def _stem(word: str) -> str:
    """By Porter's rules, which SQLite has."""
    if len(word) < 3 or word.isdigit():
        return word
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE words USING fts5(word, tokenize='porter')")
        database.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, 'row')")
        database.execute("INSERT INTO words VALUES (?)", (word,))
        return " ".join(stem for (stem,) in database.execute("SELECT term FROM stems"))


class WordIndex:
    """BM25 over stemmed words. It grows without a rebuild, and a search does not slow as it grows.

    A text that shares no word with the query, the commonest apart, is never found. Past
    MOST_MATCHES, the query's commoner words count only in the newest texts that have them.
    """

    def __init__(self) -> None:
        self._texts: list[tuple[str, ...]] = []
        self._words = 0
        # Stem -> for each text that has it: its number, how often it has it, and its length.
        self._postings: dict[str, array[int]] = {}

    def add(self, texts: Sequence[str]) -> None:
        for text in texts:
            stems = tuple(map(_stem, _WORD.findall(text.lower())))
            for stem, times in collections.Counter(stems).items():
                posting = len(self._texts), times, len(stems)
                self._postings.setdefault(stem, array("i")).extend(posting)
            self._texts.append(stems)
            self._words += len(stems)

    def nearest(self, query: str, count: int) -> dict[int, float]:
        weights, room, matches, sizes = self._weights(query), MOST_MATCHES, array("i"), []
        if not weights:
            return {}
        for done, stem in enumerate(weights):
            newest = self._postings[stem][-3 * max(1, room // (len(weights) - done)) :]
            matches += newest
            sizes.append(len(newest) // 3)
            room -= sizes[-1]
        texts, times, lengths = np.asarray(matches).reshape(-1, 3).T
        numbers, places = np.unique(texts, return_inverse=True)
        parts = np.repeat([*weights.values()], sizes) * self._saturated(times, lengths)
        return _best(numbers, np.bincount(places, parts), count)

    def similarities(self, query: str, numbers: Sequence[int]) -> dict[int, float]:
        weights = self._weights(query)

        def score(stems: tuple[str, ...]) -> float:
            shared = weights.keys() & stems
            return math.fsum(
                weights[s] * self._saturated(stems.count(s), len(stems)) for s in shared
            )

        return {number: score(self._texts[number]) for number in numbers}

    def _weights(self, query: str) -> dict[str, float]:
        """Of the query's stems that any text has, the rarest first."""
        words = {w for w in set(_WORD.findall(query.lower())) if not _STOP_WORDS.fullmatch(w)}
        stems = {*map(_stem, words)}
        known = sorted((len(self._postings[s]) // 3, s) for s in stems if s in self._postings)
        odds = {stem: (len(self._texts) - n + 0.5) / (n + 0.5) for n, stem in known}
        return {stem: max(1e-6, math.log(ratio)) for stem, ratio in odds.items()}

    def _saturated(self, times: Any, length: Any) -> Any:
        relative = length * (len(self._texts) / self._words)
        return times * (K1 + 1) / (times + K1 * (1 - B + B * relative))


def _best(numbers: Any, scores: Any, count: int) -> dict[int, float]:
    order = scores.argsort(kind="stable")[::-1][:count]
    return dict(zip(numbers[order].tolist(), scores[order].tolist(), strict=True))


class VectorIndex:
    """The cosine between embeddings."""

    def __init__(self, embed: Embed) -> None:
        self._embed = embed
        self._rows: Any = None  # with room to grow
        self._count = 0

    def add(self, texts: Sequence[str]) -> None:
        if not texts:
            return
        new, end = self._directions(list(texts)), self._count + len(texts)
        if self._rows is None or end > len(self._rows):
            self._rows = np.resize(self._rows if self._count else new, (2 * end, new.shape[1]))
        self._rows[self._count : end], self._count = new, end

    def nearest(self, query: str, count: int) -> dict[int, float]:
        if not self._count:
            return {}
        return _best(np.arange(self._count), self._cosines(query, slice(self._count)), count)

    def similarities(self, query: str, numbers: Sequence[int]) -> dict[int, float]:
        cosines = self._cosines(query, [*numbers]).tolist() if numbers else []
        return dict(zip(numbers, cosines, strict=True))

    def _cosines(self, query: str, rows: Any) -> Any:
        # Rounded, so that equal texts tie wherever they stand.
        return (self._rows[rows] @ self._directions([query])[0]).round(6)

    def _directions(self, texts: list[str]) -> Any:
        vectors = np.array(list(self._embed(texts)), np.float64)
        if vectors.ndim != 2 or len(vectors) != len(texts):
            raise ValueError(
                f"embed must give one vector for each of {len(texts)} texts, "
                f"not an array of shape {vectors.shape}"
            )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
