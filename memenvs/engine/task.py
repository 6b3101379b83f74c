"""The task contract: all that the engine needs to know about a task."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol

import numpy as np

from memenvs.engine.columns import Columns, Each, Part, Parts
from memenvs.engine.dials import D, dial_specs
from memenvs.engine.families import SINGLE_AGENT
from memenvs.engine.ladders import Ladder, Spaces
from memenvs.engine.state import Array, Observation, State, scalar_fields
from memenvs.engine.structure import Structure
from memenvs.engine.words import Words

# The kinds of memory by which reports group tasks. The grouping is ours, not a measurement.
KINDS = ("retention", "rewriting", "order", "binding", "evidence", "search", "tracking")


class Player(Protocol):
    """Plays one episode from array observations. A new one is made for each episode.

    One that keeps track of its own moves should also have `follow(action)`. Imitation calls that
    after `act`, when the learner plays another action instead.
    """

    def act(self, observation: Observation) -> int: ...


@dataclass(frozen=True)
class Control:
    """A player with a cheap or flawed memory, and what that memory holds, in a few words."""

    make: Callable[[Any], Player]  # from the dials
    remembers: str

    def __call__(self, dials: Any) -> Player:
        return self.make(dials)


class _SumOfParts(NamedTuple):
    """A size that was left out. It follows the parts, also in a copy that is given other ones."""

    parts: Any = None

    def __call__(self, dials: Any) -> int:
        return sum(part.size for part in self.parts(dials))


_LEFT_OUT: Any = _SumOfParts()


@dataclass(frozen=True, kw_only=True, eq=False)
class Task(Generic[D]):
    """A task's rules, sizes and reference players.

    The rules are functions marked `@rule`, and each `out` arrives zeroed::

        reset(state, dials)
        step(state, dials, action) -> (reward, PLAYING | WON | LOST)
        observe(state, dials, out): what the player sees; changes nothing
        reveal(state, dials, out): what the "state" view adds to that
        score(state, dials) -> float from 0 to 1, asked for when an episode ends
        mask(observation, dials, out): optional; 1 for each useful action
        survived(state, dials) -> bool: optional; whether meeting the time limit is a success
        answer(state, dials) -> int: optional; the right action now, or -1 if nothing is asked.
            It promises that no action changes what is observed or when the episode ends.

    With `agents`, `step(state, dials, actions, rewards)` takes and fills one entry per agent and
    returns the outcome alone, `observe` fills one row per agent, and each agent has its own
    solver.
    """

    name: str
    family: str
    kind: str | Callable[[D], str] | None = None  # one of KINDS, or a function of the dials
    doc: str = ""
    version: int = 0
    dials: type[D]
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # "Easy" and "Hard"
    state: type[State]

    actions: Callable[[D], Sequence[str]]  # a name for each action
    observation_size: Callable[[D], int] = _LEFT_OUT
    hidden_size: Callable[[D], int] = _LEFT_OUT  # the numbers that `reveal` writes
    # Names for those numbers, in their order. Each array needs its size, its parts, or both.
    observation_parts: Callable[[D], Sequence[Part | Each]] | None = None
    hidden_parts: Callable[[D], Sequence[Part | Each]] | None = None
    structure: Callable[[D, Parts], Structure] | None = None  # from the observation's parts
    bounds: tuple[float, float] = (0.0, 1.0)  # of every observed and revealed number
    time_limit: Callable[[D], int]  # unless the `max_steps` dial is set
    max_return: Callable[[D], float]  # no episode's summed reward is higher
    agents: Callable[[D], int] | None = None

    reset: Callable[[Any, D], None]
    step: Callable[..., Any]
    observe: Callable[[Any, D, Observation], None]
    reveal: Callable[[Any, D, Observation], None]
    score: Callable[[Any, D], float]
    mask: Callable[[Observation, D, Array], None] | None = None
    survived: Callable[[Any, D], bool] | None = None
    answer: Callable[[Any, D], int] | None = None
    ladder: Ladder | None = None
    public: Sequence[str] = ()  # scalar state fields that every `info` carries
    # Reset option -> plain Python `apply(state, dials, value)`, run after `reset`.
    options: Mapping[str, Callable[[Any, D, Any], None]] = field(default_factory=dict)

    solver: Callable[[D], Player]
    memoryless: Callable[[Observation, D, np.random.Generator], int]
    controls: Mapping[str, Callable[[D], Player]] = field(default_factory=dict)  # see `Control`
    ceiling: Callable[[D], float | None] | None = None  # proved bound on memoryless mean score
    words: Callable[[D, Sequence[str]], Words[D]] | None = None
    # A `memenvs.render.Scene`, or "module:name" of one, which is imported only to be drawn.
    scene: object = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*", self.name, re.ASCII):
            raise ValueError(f"a task's name must be one word, not {self.name!r}")
        if type(self.version) is not int or self.version < 0:
            raise ValueError(f"version must be an integer from 0 up, not {self.version!r}")
        if not (self.kind is None or callable(self.kind)):
            _checked_kind(self.kind)
        if isinstance(self.scene, str) and not re.fullmatch(r"[\w.]+:\w+", self.scene):
            raise ValueError(f"scene must be a Scene or 'module:name', not {self.scene!r}")
        for array in ("observation", "hidden"):
            if isinstance(size := getattr(self, f"{array}_size"), _SumOfParts):
                if (parts := getattr(self, f"{array}_parts") or size.parts) is None:
                    raise TypeError(f"{self.name} needs {array}_size= or {array}_parts=")
                object.__setattr__(self, f"{array}_size", _SumOfParts(parts))
        families = SINGLE_AGENT if self.agents is None else ("multiagent",)
        if self.family not in families:
            raise ValueError(f"family must be one of {', '.join(families)}, not {self.family!r}")
        if self.family == "text" and self.words is None:
            raise ValueError("a task of the text family needs words=")
        for name in ("reset", "step", "observe", "reveal", "score", "mask", "survived", "answer"):
            function = getattr(self, name)
            if function is not None and not getattr(function, "is_rule", False):
                raise TypeError(f"{self.name}'s {name} must be decorated with @rule")
        if "__dataclass_fields__" not in vars(self.dials):
            raise TypeError(f"{self.dials.__name__} must be a @dataclass(frozen=True)")
        dial_specs(self.dials)
        if self.ladder:
            self.ladder.check(self.dials)
        if unknown := set(self.public) - set(scalar_fields(self.state)):
            raise ValueError(f"public names {sorted(unknown)}, which are not scalars of the state")
        if unknown := set(self.presets) - {"Easy", "Hard"}:
            raise ValueError(f"presets are named 'Easy' and 'Hard', not {sorted(unknown)}")

    def columns_at(self, dials: D) -> Columns:
        """The named parts of its arrays at these dials."""
        seen, unseen = self.observation_size(dials), self.hidden_size(dials)
        observed = self.observation_parts or (lambda dials: [Part("observation", seen)])
        hidden = (self.hidden_parts or (lambda dials: [Part("hidden", unseen)]))(dials)
        return Columns(
            Parts(observed(dials), seen, f"{self.name}'s observation"),
            Parts(hidden, unseen, f"{self.name}'s hidden state"),
            Parts(hidden, unseen, f"{self.name}'s hidden state", first=seen),
        )

    def spaces_at(self, dials: D) -> Spaces:
        return Spaces(self.columns_at(dials), self.actions(dials))

    def kind_at(self, dials: D) -> str | None:
        """The kind of memory that the task chiefly asks for at these dials, if it declares one."""
        return _checked_kind(self.kind(dials)) if callable(self.kind) else self.kind


def _checked_kind(kind: str) -> str:
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    return kind
