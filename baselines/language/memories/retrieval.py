"""Plain retrieval: keep everything, and find what resembles the present."""

from __future__ import annotations

import re
from collections.abc import Iterator

from memenvs.baselines.language.memories.index import Embed, make_index
from memenvs.support.checks import checked_integer

_SENTENCE = re.compile(r"\S.*?(?:(?<=\w)[.!?][\"']?(?=\s)|$)\s*", re.M)


class Retrieval:
    """Finds pieces of earlier turns by BM25, or by the cosine between the vectors of `embed`.

    A turn is cut into pieces of whole sentences, of at most `chunk` characters unless one sentence
    is longer. So `chunk=1` files each sentence alone. Nothing stale is ever removed: a piece is
    marked with the number of its turn, and of equally near pieces the newest is found first.
    """

    def __init__(self, *, chunk: int = 400, embed: Embed | None = None) -> None:
        self.chunk = checked_integer("chunk", chunk, 1, 1_000_000)
        self.embed = embed
        self.reset()

    def reset(self) -> None:
        self._index = make_index(self.embed)
        self._pieces: list[str] = []
        self._turn = 0

    def add(self, text: str) -> None:
        self._turn += 1
        pieces = list(_pieces(text, self.chunk))
        self._index.add(pieces)
        # A turn's later pieces are told apart, since they may overwrite its earlier ones.
        parts = [f".{part}" * (len(pieces) > 1) for part in range(1, len(pieces) + 1)]
        self._pieces += [f"[{self._turn}{n}] {p}" for n, p in zip(parts, pieces, strict=True)]

    def stored(self) -> list[str]:
        return self._pieces

    def search(self, query: str, k: int) -> list[str]:
        return [self._pieces[number] for number in self._index.nearest(query, k)]


def _pieces(text: str, size: int) -> Iterator[str]:
    piece = ""
    for sentence in _SENTENCE.findall(text):
        if piece and len(piece) + len(sentence.rstrip()) > size:
            yield piece.rstrip()
            piece = ""
        piece += sentence
    if piece:
        yield piece.rstrip()
