"""A task at given dials: its sizes, spaces and compiled loops."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numba
import numpy as np
from numpy.typing import DTypeLike

from memenvs import registry
from memenvs.engine import loops
from memenvs.engine.columns import Columns
from memenvs.engine.compiler import bind, compile_loop
from memenvs.engine.dials import dial_specs
from memenvs.engine.ladders import Spaces, stacked
from memenvs.engine.layout import PLACE, Layout, Rung
from memenvs.engine.rules import rule
from memenvs.engine.state import Array, scalar_fields
from memenvs.engine.structure import Structure
from memenvs.engine.task import Task
from memenvs.engine.words import Words
from memenvs.support.checks import checked_integer, suggestion

_INT8 = np.dtype(np.int8)
NO_ROWS = np.zeros((0, 0), np.uint8)


class Setup:
    """An id with its dials resolved. Immutable, and pickled as the id and the dials.

    A ladder's id also takes `rung` and `top`. With no rung it climbs, and `dials` are the top's.
    """

    def __init__(self, task_id: str, dials: Mapping[str, Any] | None = None) -> None:
        entry = registry.entry(task_id)
        self.id = entry.id
        self.task: Task[Any] = entry.load()
        task, given = self.task, dict(dials or {})
        self.on_ladder, self.rung, self.top = entry.is_ladder, None, 0
        rung, top = (given.pop(name, None) if self.on_ladder else None for name in ("rung", "top"))
        if (
            "rung" in given
            and task.ladder
            and task.ladder.reach
            and not hasattr(task.dials, "rung")
        ):
            # The exam's ladders have no id of their own, and a rung is short for their one dial.
            settings = task.ladder.settings
            given |= settings[checked_integer("rung", given.pop("rung"), 0, len(settings) - 1)]
        _check_names(entry, task, given)
        self.dials: Any
        if self.on_ladder:
            last = len(ladder(self.id)) - 1
            self.top = last if top is None else checked_integer("top", top, 0, last)
            self.rung = rung if rung is None else checked_integer("rung", rung, 0, self.top)
            self.dials = _stack(task, self.top, _changes(task, given))[-1 if rung is None else rung]
        else:
            self.dials = task.dials(**{**task.presets.get(entry.preset or "", {}), **given})
        self._given = frozenset(given)
        self.climbs = self.on_ladder and self.rung is None
        self.public = (*task.public, *["rung"] * self.on_ladder)  # what every `info` carries
        self.action_names = tuple(task.actions(self.dials))
        self.observation_size: int = task.observation_size(self.dials)
        self.hidden_size: int = task.hidden_size(self.dials)
        self.time_limit: int = self.dials.max_steps or task.time_limit(self.dials)
        if self.climbs:
            self.time_limit = max(rung.time_limit for rung in self.rungs)
        self.team_shape: tuple[int, ...] = (task.agents(self.dials),) if task.agents else ()
        self.team_size = self.team_shape[0] if self.team_shape else 1
        self._plain = bool(numba.config.DISABLE_JIT)
        self._fillers: dict[Any, Callable[..., Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Setup, (self.id, self.dial_values)

    def __deepcopy__(self, memo: Any) -> Setup:
        return self

    @property
    def dial_values(self) -> dict[str, Any]:
        """Every dial, as JSON can store it. `rung` and `top` stand for those of a ladder."""
        values = dataclasses.asdict(self.dials)
        if not (self.on_ladder and self.task.ladder):
            return values
        turned = {*self.task.ladder.names} - self._given
        shared = {name: value for name, value in values.items() if name not in turned}
        return {"rung": self.rung, "top": self.top} | shared

    def at(self, rung: int | None) -> Setup:
        """The same ladder on a fixed rung, or with None as it climbs."""
        return Setup(self.id, self.dial_values | {"rung": rung})

    @property
    def rungs(self) -> Sequence[Setup]:
        """What an episode may be played at: each rung if this climbs, and otherwise just this."""
        return self._rungs if self.climbs else (self,)

    @cached_property
    def _rungs(self) -> list[Setup]:
        return [self.at(rung) for rung in range(self.top + 1)]

    @property
    def default_rung(self) -> int | None:
        """The rung of the task's ladder that has its default dials, if one does."""
        defaults = dataclasses.asdict(self.task.dials()).items()
        settings = self.task.ladder.settings if self.task.ladder else []
        return next((n for n, own in enumerate(settings) if own.items() <= defaults), None)

    @property
    def highest(self) -> Setup:
        """The top rung, whose spaces and pixels all rungs share. Off a ladder, this."""
        return self if self.rung in (None, self.top) else self.at(self.top)

    @cached_property
    def layout(self) -> Layout:
        marks = self.task.ladder.marks if self.task.ladder else [0.0]
        rungs = [Rung(one.dials, one.time_limit, marks[one.rung or 0]) for one in self.rungs]
        return Layout(self.task.state, rungs, self.on_ladder)

    @cached_property
    def columns(self) -> Columns:
        return self.task.columns_at(self.dials)

    @property
    def spaces(self) -> Spaces:
        return Spaces(self.columns, self.action_names)

    @cached_property
    def structure(self) -> Structure:
        if self.task.structure is None:
            raise ValueError(f"{self.task.name} declares no structure")
        found = self.task.structure(self.highest.dials, self.columns.observation)
        found.check(self.observation_size, len(self.action_names))
        return found

    @cached_property
    def words(self) -> Words[Any]:
        if self.task.words is None:
            raise ValueError(f"{self.task.name} has no text view")
        return self.task.words(self.dials, self.action_names)

    @cached_property
    def advance(self) -> Callable[..., int]:
        """`loops.advance` for this task."""
        task = self.task
        move = loops.move_team if task.agents else loops.move_one
        return self.compile(
            loops.advance,
            reset=task.reset,
            move=self._interpret(move, step=task.step) if self._plain else _move(move, task.step),
            observe=task.observe,
            score=task.score,
            survived=task.survived or _never,
        )

    def masks(self, observations: Array, memory: Array = NO_ROWS) -> Array:
        """The int8 action masks of array observations, of any leading shape.

        On an id that climbs, `memory` tells the rung of each. Without it they count as the top's.
        """
        count = len(self.action_names)
        if self.task.mask is None:
            return np.ones((*observations.shape[:-1], count), np.int8)
        return self.map_observations(self.task.mask, observations, (count,), np.int8, memory)

    def row_masks(self, rows: Array, memory: Array = NO_ROWS) -> Array:
        """`masks` for float32 rows straight from a batch, without the checks and reshaping."""
        shape, mask = (len(rows), len(self.action_names)), self.task.mask
        if mask is None:
            return np.ones(shape, np.int8)
        out = np.zeros(shape, _INT8)
        loop = self._fillers.get(mask) or self._filler(loops.from_observations, mask)
        loop(rows, memory, self.layout.config, out)
        return out

    def map_observations(
        self,
        fill: Callable[..., None],
        observations: Array,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        memory: Array = NO_ROWS,
    ) -> Array:
        """Run the rule `fill(observation, dials, out)` on observations of any leading shape."""
        if observations.shape[-1] != self.observation_size:
            raise ValueError(
                f"{self.id} has observations of {self.observation_size} numbers, "
                f"not {observations.shape[-1]}"
            )
        rows = np.ascontiguousarray(observations, np.float32).reshape(-1, self.observation_size)
        out = np.zeros((len(rows), *shape), dtype)
        self._filler(loops.from_observations, fill)(rows, memory, self.layout.config, out)
        return out.reshape(observations.shape[:-1] + shape)

    def hidden(self, memory: Array) -> Array:
        """What `reveal` shows of each state row."""
        out = np.zeros((len(memory), self.hidden_size), np.float32)
        self._filler(loops.from_states, self.task.reveal)(memory, self.layout.config, out)
        return out

    def compile(self, loop: Callable[..., Any], **rules: Any) -> Callable[..., Any]:
        """One of `loops`, with this task's records and the given rules bound."""
        if self._plain:
            return self._interpret(loop, **rules)
        records = {"STATE": self.layout.state_type, "DIALS": self.layout.dials_type}
        compiled: Callable[..., Any] = compile_loop(loop, self.task.name, records | rules)
        return compiled

    @contextlib.contextmanager
    def interpreted(self) -> Iterator[None]:
        """Meanwhile the rules run as plain Python, which checks every index."""
        before = dict(vars(self))
        vars(self).pop("advance", None)
        self._plain, self._fillers = True, {}
        try:
            yield
        finally:
            vars(self).clear()
            vars(self).update(before)

    def _filler(self, loop: Callable[..., Any], fill: Callable[..., None]) -> Callable[..., Any]:
        if fill not in self._fillers:
            self._fillers[fill] = self.compile(loop, fill=fill)
        return self._fillers[fill]

    def _interpret(self, loop: Callable[..., Any], **rules: Any) -> Callable[..., Any]:
        plain = {
            "STATE": self.layout.view,
            "DIALS": lambda config: self.rungs[config.view(np.int64)[PLACE]].dials,
            "open_record": lambda opener, own, config: opener(own),
            "row": lambda table, index: table[index],
            "borrow": lambda owned: owned,
            "clear": lambda target: target.fill(0),
        }
        return bind(loop, plain | rules)


def columns(id: str, **dials: Any) -> Columns:
    """The named parts of a task's observation and hidden state, at these dials."""
    return Setup(registry.resolve(id), dials).columns


def ladder(id: str) -> list[dict[str, Any]]:
    """The dials of each rung of a task's ladder, the lowest first."""
    entry = registry.entry(registry.resolve(id))
    if (declared := entry.load().ladder) is None:
        raise ValueError(f"{entry.id} has no ladder; memenvs.ids('ladder') lists those that do")
    return declared.settings


def ascent(id: str, dials: Mapping[str, Any]) -> Setup:
    """The ladder whose top rung is this id at these dials, or ValueError that says why none is."""
    goal = Setup(id, dials) if registry.is_task(id) else None
    climbing = registry.ladder_id(id) if goal and not goal.on_ladder else None
    if not (goal and climbing and goal.task.ladder) or Setup(climbing).task is not goal.task:
        raise ValueError(f"no ladder leads to {id}")
    turned = goal.task.ladder.names
    shared = {name: value for name, value in goal.dial_values.items() if name not in turned}
    found = Setup(climbing, shared | {"top": goal.default_rung})
    if found.dials != goal.dials or registry.entry(id).preset:
        raise ValueError(f"{id} at these dials is not the default rung of {climbing}")
    return found


def _check_names(entry: registry.Entry, task: Task[Any], given: Mapping[str, Any]) -> None:
    names = [spec.name for spec in dial_specs(task.dials)]
    if entry.is_ladder and ("top" in names or "rung" in (*names, *scalar_fields(task.state))):
        raise ValueError(f"{task.name} cannot climb, since it uses the name 'rung' or 'top' itself")
    for name in (name for name in given if name not in names):
        if name == "frameskip":  # TorchRL tries this keyword, and drops it on just this error
            raise TypeError(f"{task.name} got an unexpected keyword argument 'frameskip'")
        if name in ("rung", "top") and (climbing := registry.ladder_id(entry.id)):
            raise ValueError(f"{entry.id} is no ladder, so it takes no {name}; use {climbing}")
        hint = suggestion(name, [*names, "view", "render_mode", *["rung", "top"] * entry.is_ladder])
        raise ValueError(
            f"{task.name} has no dial {name!r}{hint or '.'} Its dials are {', '.join(names)}."
        )


def _changes(task: Task[Any], given: Mapping[str, Any]) -> tuple[tuple[str, Any], ...]:
    """Of the dials given to a ladder, those that make a difference."""
    turned = task.ladder.names if task.ladder else ()
    values = [(s, s.clean(given[s.name])) for s in dial_specs(task.dials) if s.name in given]
    return tuple((s.name, value) for s, value in values if s.name in turned or value != s.default)


@functools.lru_cache(maxsize=64)
def _stack(task: Task[Any], top: int, given: tuple[tuple[str, Any], ...]) -> tuple[Any, ...]:
    """The dials of each rung up to `top`. A dial that was given holds on all of them."""
    assert task.ladder is not None
    settings = [setting | dict(given) for setting in task.ladder.settings[: top + 1]]
    return stacked(task.dials, settings, task.spaces_at)


@functools.cache
def _move(move: Callable[..., Any], step: Callable[..., Any]) -> Callable[..., Any]:
    bound = bind(move, {"step": step})
    # Compiled symbols are named after functions: one shared name could link the wrong task's.
    bound.__qualname__ = f"{move.__name__}.{step.__module__}.{step.__qualname__}"
    return rule(bound)


@rule
def _never(state: Any, dials: Any) -> bool:
    return False
