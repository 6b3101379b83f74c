"""Text as token ids, and commands as numbered actions, so that a network can learn from words."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from memenvs.engine.state import Array
from memenvs.support.checks import checked_flag, checked_integer
from memenvs.support.files import read_json
from memenvs.wrappers.effects import UNCHANGED, Effect, SingleForm, Site, VectorForm

PADDING, UNKNOWN = 0, 1
_CHARACTERS = ["\n", *(chr(code) for code in range(32, 127) if not chr(code).isupper())]
_PIECE = re.compile(r"[a-z]+|[0-9]+|\n|\S")


class TokenBox(spaces.Box):
    """Token ids, which other wrappers must not mix with float features."""

    is_tokens = True


@functools.cache
def _suite_words() -> tuple[str, ...]:
    # Trained embeddings are indexed by this list, so it never changes.
    return tuple(read_json(Path(__file__).with_name("vocabulary.json"))["words"])


class _TokenIds(Effect):
    def __init__(
        self,
        site: Site,
        length: int,
        words: Sequence[str] | None,
        commands: Sequence[str] | None,
        truncate: bool,
    ) -> None:
        if not isinstance(site.observations, spaces.Text):
            raise ValueError(
                f"TokenIds needs Text observations, not {site.observations!r:.80}; "
                "make the task with view='text'"
            )
        self.site = site
        self.length = checked_integer("length", length, 1, 100_000)
        self.truncate = checked_flag("truncate", truncate)
        known = [w.strip().lower() for w in _strings("words", words) or _suite_words()]
        if wrong := [word for word in known if word and not re.fullmatch("[a-z]+", word)]:
            raise ValueError(f"each of words must be made of the letters a to z, not {wrong[0]!r}")
        self.vocabulary = tuple(
            dict.fromkeys(["<pad>", "<unk>", *_CHARACTERS, *filter(None, known)])
        )
        self.ids = {token: index for index, token in enumerate(self.vocabulary)}
        self.space = TokenBox(0, len(self.vocabulary) - 1, (self.length,), np.int64)
        self.commands = _strings("commands", commands)
        if self.commands and not isinstance(site.actions, spaces.Text):
            raise ValueError(f"commands are for Text actions, not for {site.actions!r:.80}")
        self.setup = None
        if isinstance(site.actions, spaces.Text) and not self.commands:
            found = [each for each in self._beneath("setup") if hasattr(each, "action_names")]
            self.setup = found[0] if found else None
        self.count = len(self.setup.action_names if self.setup else self.commands)
        self.actions = spaces.Discrete(self.count) if self.count else None
        self.alters_masks = self.setup is not None  # the array view's fit these actions too
        self.rows = site.reserve(self.length, np.int64)

    def show(self, observations: Any, phases: Any) -> Array:
        texts = [observations] if self.site.single else observations
        encoded: dict[str, list[int]] = {}  # many slots of a batch read the same
        for slot in np.full(len(texts), phases != UNCHANGED).nonzero()[0].tolist():
            if (text := texts[slot]) not in encoded:
                encoded[text] = self._encode(text)
            self.rows[slot] = PADDING
            self.rows[slot, : len(encoded[text])] = encoded[text]
        return np.array(self.rows[0] if self.site.single else self.rows)

    def act(self, actions: Any) -> Any:
        if not self.count:
            return actions
        return self._typed([actions])[0] if self.site.single else self._typed(actions)

    def _typed(self, actions: Any) -> tuple[str, ...]:
        numbers = np.asarray(actions)
        fits = numbers.dtype.kind in "iu" and numbers.shape == (self.site.size,)
        if not fits or numbers.min() < 0 or numbers.max() >= self.count:
            raise ValueError(
                f"each action must be an integer from 0 to {self.count - 1}, not {actions!r:.80}"
            )
        if self.setup is None:
            return tuple(self.commands[number] for number in numbers.tolist())
        seen = np.concatenate([batch.look() for batch in self._beneath("batch")])
        return tuple(map(self.setup.words.command, numbers.tolist(), seen))

    def _encode(self, text: str) -> list[int]:
        ids = []
        for piece in _PIECE.findall(text.lower()):
            if piece in self.ids and (len(piece) > 1 or not piece.isalnum()):
                ids.append(self.ids[piece])
            elif piece.isascii() and piece.isalnum():  # spelt out, with a space to end it
                ids += [self.ids[character] for character in f"{piece} "]
            else:
                ids.append(UNKNOWN)
        if len(ids) > self.length and not self.truncate:
            raise ValueError(
                f"an observation has {len(ids):,} tokens, and length is {self.length:,}; "
                "raise length, or pass truncate=True to keep the last ones"
            )
        return ids[-self.length :]

    def _beneath(self, name: str) -> list[Any]:
        """An attribute of our own environments, native or inside Gymnasium's vector classes."""
        base = self.site.env.unwrapped
        if hasattr(base, name):
            return [getattr(base, name)]
        if hasattr(base, "get_attr") and all(base.call("has_wrapper_attr", name)):
            return list(base.get_attr(name))
        return []


def _strings(name: str, values: Sequence[str] | None) -> list[str]:
    if values is None:
        return []
    listed = isinstance(values, Sequence | np.ndarray) and not isinstance(values, str)
    if not listed or not len(values) or not all(isinstance(each, str) for each in values):
        raise ValueError(f"{name} must be a list of strings, not {values!r:.80}")
    return [str(each) for each in values]


class TokenIds(SingleForm):
    """Turns text into `length` token ids, padded with 0. `vocabulary[i]` is the token of id i.

    The vocabulary is fixed: the ASCII characters, then `words` (by default those of the suite's
    tasks). Case is dropped; numbers and other words are spelt out, so nothing else is lost. A
    longer observation is an error unless `truncate` is set.

    Actions become the indices of `commands`. On the suite's tasks they are by default those of the
    array view; elsewhere, with no `commands`, they stay text.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        length: int = 256,
        words: Sequence[str] | None = None,
        commands: Sequence[str] | None = None,
        truncate: bool = False,
    ) -> None:
        super().__init__(
            env, _TokenIds, length=length, words=words, commands=commands, truncate=truncate
        )
        self.vocabulary: tuple[str, ...] = self._effect.vocabulary


class VectorTokenIds(VectorForm):
    """`TokenIds` for a vector environment."""

    def __init__(
        self,
        envs: VectorEnv[Any, Any, Any],
        *,
        length: int = 256,
        words: Sequence[str] | None = None,
        commands: Sequence[str] | None = None,
        truncate: bool = False,
    ) -> None:
        super().__init__(
            envs, _TokenIds, length=length, words=words, commands=commands, truncate=truncate
        )
        self.vocabulary: tuple[str, ...] = self._effect.vocabulary
