"""A task at given dials: its sizes, spaces and compiled loops."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numba
import numpy as np
from numpy.typing import DTypeLike

from memenvs import registry
from memenvs.engine import loops
from memenvs.engine.columns import Columns, Part, Parts
from memenvs.engine.compiler import bind, compile_loop
from memenvs.engine.dials import dial_specs
from memenvs.engine.layout import Layout
from memenvs.engine.rules import rule
from memenvs.engine.state import Array
from memenvs.engine.structure import Structure
from memenvs.engine.task import Task
from memenvs.engine.words import Words
from memenvs.support.checks import suggestion
from memenvs.support.plugins import load

_INT8 = np.dtype(np.int8)


class Setup:
    """An id with its dials resolved. Immutable, and pickled as the id and the dials."""

    def __init__(self, task_id: str, dials: Mapping[str, Any] | None = None) -> None:
        entry = registry.entry(task_id)
        if entry.task is None:
            raise ValueError(f"{entry.id} is of the {entry.family} family; this needs a task's id")
        task = load(entry.task) if isinstance(entry.task, str) else entry.task
        names = [spec.name for spec in dial_specs(task.dials)]
        for name in dials or {}:
            if name == "frameskip":  # TorchRL tries this keyword, and drops it on just this error
                raise TypeError(f"{task.name} got an unexpected keyword argument 'frameskip'")
            if name not in names:
                hint = suggestion(name, [*names, "view", "render_mode"]) or "."
                raise ValueError(
                    f"{task.name} has no dial {name!r}{hint} Its dials are {', '.join(names)}."
                )
        self.id = entry.id
        self.task: Task[Any] = task
        self.dials: Any = task.dials(
            **{**task.presets.get(entry.preset or "", {}), **(dials or {})}
        )
        self.action_names = tuple(task.actions(self.dials))
        self.observation_size: int = task.observation_size(self.dials)
        self.hidden_size: int = task.hidden_size(self.dials)
        self.time_limit: int = self.dials.max_steps or task.time_limit(self.dials)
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
        """Every dial, as JSON can store it."""
        return dataclasses.asdict(self.dials)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.task.state, self.dials)

    @cached_property
    def columns(self) -> Columns:
        task, seen, unseen = self.task, self.observation_size, self.hidden_size
        observed = task.observation_parts or (lambda dials: [Part("observation", seen)])
        hidden = task.hidden_parts or (lambda dials: [Part("hidden", unseen)])
        return Columns(
            Parts(observed(self.dials), seen, f"{task.name}'s observation"),
            Parts(hidden(self.dials), unseen, f"{task.name}'s hidden state"),
            Parts(hidden(self.dials), unseen, f"{task.name}'s hidden state", first=seen),
        )

    @cached_property
    def structure(self) -> Structure:
        if self.task.structure is None:
            raise ValueError(f"{self.task.name} declares no structure")
        found = self.task.structure(self.dials, self.columns.observation)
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

    def masks(self, observations: Array) -> Array:
        """The int8 action masks of array observations, of any leading shape."""
        count = len(self.action_names)
        if self.task.mask is None:
            return np.ones((*observations.shape[:-1], count), np.int8)
        return self.map_observations(self.task.mask, observations, (count,), np.int8)

    def row_masks(self, rows: Array) -> Array:
        """`masks` for float32 rows straight from a batch, without the checks and reshaping."""
        shape, mask = (len(rows), len(self.action_names)), self.task.mask
        if mask is None:
            return np.ones(shape, np.int8)
        out = np.zeros(shape, _INT8)
        loop = self._fillers.get(mask) or self._filler(loops.from_observations, mask)
        loop(rows, self.layout.config, out)
        return out

    def map_observations(
        self,
        fill: Callable[..., None],
        observations: Array,
        shape: tuple[int, ...],
        dtype: DTypeLike,
    ) -> Array:
        """Run the rule `fill(observation, dials, out)` on observations of any leading shape."""
        if observations.shape[-1] != self.observation_size:
            raise ValueError(
                f"{self.id} has observations of {self.observation_size} numbers, "
                f"not {observations.shape[-1]}"
            )
        rows = np.ascontiguousarray(observations, np.float32).reshape(-1, self.observation_size)
        out = np.zeros((len(rows), *shape), dtype)
        self._filler(loops.from_observations, fill)(rows, self.layout.config, out)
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
            "DIALS": lambda config: self.dials,
            "open_record": lambda opener, own, config: opener(own),
            "row": lambda table, index: table[index],
            "borrow": lambda owned: owned,
            "clear": lambda target: target.fill(0),
        }
        return bind(loop, plain | rules)


def columns(id: str, **dials: Any) -> Columns:
    """The named parts of a task's observation and hidden state, at these dials."""
    return Setup(registry.resolve(id), dials).columns


@functools.cache
def _move(move: Callable[..., Any], step: Callable[..., Any]) -> Callable[..., Any]:
    bound = bind(move, {"step": step})
    # Compiled symbols are named after functions: one shared name could link the wrong task's.
    bound.__qualname__ = f"{move.__name__}.{step.__module__}.{step.__qualname__}"
    return rule(bound)


@rule
def _never(state: Any, dials: Any) -> bool:
    return False
