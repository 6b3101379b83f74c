"""The one parser of replies: it finds the move, with the help of the task's own grammar."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium as gym

from memenvs.engine.env import TaskEnv
from memenvs.engine.pool import Pool
from memenvs.engine.rules import NO_MOVE
from memenvs.lifelong.env import LifelongEnv
from memenvs.wrappers.text.replies import find_move

NO_COMMAND = "(no command)"
SEARCHED = 1500  # characters at the end of a reply
LONGEST_COMMAND = 10  # words
_SENTENCE_END = re.compile(r"[.!?]+(?:\s+|$)|\n")
_ASIDE = re.compile(
    r"\b(?:because|since|until|before|so that|rather than|instead of)\b[^,;]*", re.I
)
_DENIAL = re.compile(r"\b(?:not|never|cannot|\w+n['\u2019]t)\b.*?(?=[,;]|\bso\b|\bbut\b|$)", re.I)
_THEN = re.compile(r"\b(?:then|and)\b|&", re.I)
_JOINED = re.compile(rf"\w\W{{0,9}}(?:{_THEN.pattern}|;)\W{{0,9}}\w", re.I)
_NEXT = re.compile(rf"{_THEN.pattern}|[,;]|{_SENTENCE_END.pattern}", re.I)
_WORD = re.compile(r"\w+(?:['\u2019-]\w+)*")


class Move(NamedTuple):
    """What goes to the environment, and what a history shows of it."""

    text: str
    shown: str


def read_move(
    env: gym.Env[str, str], reply: str, code: bool, finder: Callable[[str], str] | None = None
) -> Move:
    """The move that a reply makes in this environment now. `finder` replaces the search for it.

    On our tasks a history shows a command in its usual form, and nothing of any other text.
    Otherwise an agent could keep notes in its spelling, or in moves that are none.
    """
    pool = None if code else _text_pool(env)
    if pool is None:
        text = finder(reply) if finder else _program(env, reply) if code else find_move(reply)
        return Move(text, text)
    observation = pool.arrays[0]  # what the text describes, and no more

    def canonical(text: str) -> str | None:
        action, _ = pool.view.parse(text, observation)
        return None if action == NO_MOVE else pool.view.setup.words.command(action, observation)

    text = finder(reply) if finder else search_move(reply, canonical)
    return Move(text, canonical(text) or NO_COMMAND)


def text_task(env: gym.Env[Any, Any]) -> TaskEnv | None:
    """The task whose grammar the moves must follow, if it is ours and nothing rewrites them."""
    receiver = _receiver(env)
    return receiver if isinstance(receiver, TaskEnv) and receiver.view.is_text else None


def _text_pool(env: gym.Env[Any, Any]) -> Pool | None:
    """The slot of that task, or of the task that a lifelong suite has come to."""
    receiver = _receiver(env)
    pool: object = receiver.pool if isinstance(receiver, TaskEnv) else None
    if isinstance(receiver, LifelongEnv):
        pool = receiver.stream._pool(receiver.stream.tasks.item())
    return pool if isinstance(pool, Pool) and pool.view.is_text else None


def _receiver(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    while isinstance(env, gym.Wrapper) and not isinstance(env, gym.ActionWrapper):
        env = env.env
    return env


def _program(env: gym.Env[str, str], reply: str) -> str:
    from memenvs.tasks.knapsack.code_env import KnapsackCodeEnv, first_block

    # Ours tells the agent that only the first block runs.
    if isinstance(env.unwrapped, KnapsackCodeEnv) and "```" in reply:
        return first_block(reply)
    return find_move(reply, code=True)


def search_move(reply: str, canonical: Callable[[str], str | None]) -> str:
    """The command that a reply ends on. `canonical` gives a command's usual form, or None.

    A marked move (see `find_move`) that is a command wins. Failing that, the last JSON tool call
    or command in the prose does. What is in an `<action>` tag is never overruled from outside it.
    Two commands in a row are no move, and go to the game as they are, for it to say so.
    """
    marked = find_move(reply)
    if canonical(marked) is not None:
        return marked
    tagged = "<action" in reply.lower()
    text = (marked if tagged else reply)[-SEARCHED:]
    for call in reversed(list(_json_objects(text))):
        if canonical(call) is not None:
            return call

    def commands(passage: str, between: re.Pattern[str]) -> set[str]:
        parts = between.split(_DENIAL.sub(",", _ASIDE.sub(",", passage)))
        return {found for part in parts if (found := _last_command(_WORD.findall(part), canonical))}

    if tagged and (_JOINED.search(text) or len(commands(text, _NEXT)) > 1):
        return marked
    for sentence in reversed(_SENTENCE_END.split(text)):
        clauses = re.split("[,;]", _DENIAL.sub(",", _ASIDE.sub(",", sentence)))
        for clause in reversed(clauses):
            if command := _last_command(_WORD.findall(clause), canonical):
                # In prose a single word, such as a name, is too often no order.
                orders = [one for one in commands(sentence, _THEN) if " " in one]
                return sentence.strip() if len(orders) > 1 else command
    return marked


def _last_command(words: list[str], canonical: Callable[[str], str | None]) -> str | None:
    for end in range(len(words), 0, -1):
        for start in range(max(0, end - LONGEST_COMMAND), end):
            phrase = " ".join(words[start:end])
            usual = canonical(phrase)
            # Short forms such as "i", "n" or "done" are commands when typed, but not in prose.
            if usual is not None and (end - start > 1 or usual.lower() == phrase.lower()):
                return usual
    return None


def _json_objects(text: str) -> Iterator[str]:
    position = 0
    while (start := text.find("{", position)) >= 0:
        try:
            position = json.JSONDecoder().raw_decode(text, start)[1]
            yield text[start:position]
        except (ValueError, RecursionError):
            position = start + 1
