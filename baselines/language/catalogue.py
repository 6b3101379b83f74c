"""The memories that a run can name, and their options."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from memenvs.baselines.language.memories import CUPMem, ExpRAG, Graph, MemRL, Reflexion, Retrieval
from memenvs.baselines.language.memories.experience import Experience
from memenvs.baselines.language.memories.llm import LLM
from memenvs.baselines.language.secrets import Secrets, secrets_in
from memenvs.engine.words import join
from memenvs.support.code import code_digest
from memenvs.support.plugins import load_named
from memenvs.wrappers import History, Memory, MemoryStore, Notebook, PrunableHistory, Scratchpad
from memenvs.wrappers.text.base import TextMemory
from memenvs.wrappers.text.memory_store import check_memory

MemoryLike: TypeAlias = str | Callable[..., Memory]

# Name -> wrapper, fixed arguments, and the options with their defaults.
MEMORIES: dict[str, tuple[type[Any], dict[str, Any], dict[str, Any]]] = {
    "none": (History, {"turns": 0}, {}),
    "full": (History, {}, {}),
    "window": (History, {}, {"turns": 8, "characters": None}),
    "scratchpad": (Scratchpad, {}, {"characters": 500, "tail": False}),
    "notebook": (Notebook, {}, {"entries": 20, "characters": 200}),
    "prune": (PrunableHistory, {}, {"characters": None}),
}
# The options of `MemoryStore`. Any other goes to the memory itself.
LIMITS: dict[str, Any] = {"k": 10, "characters": 2000, "turns": 0}
# Name -> class, and the limits that differ from those.
STORES: dict[str, tuple[type[Any], dict[str, Any]]] = {
    "retrieval": (Retrieval, {}),
    "graph": (Graph, {"k": 30}),
    "cupmem": (CUPMem, {}),
    "exprag": (ExpRAG, {"k": 4, "characters": 6100, "turns": None}),
    "reflexion": (Reflexion, {"k": 3, "turns": None}),
    "memrl": (MemRL, {"k": 3, "characters": 4600, "turns": None}),
}
ACROSS_EPISODES = [name for name, (store, _) in STORES.items() if issubclass(store, Experience)]
_FUNCTIONS = ("embed", "extract", "outdated")  # options of ours that may be named as file.py:name


@dataclass(frozen=True)
class MemoryChoice:
    """A memory, with every one of its options."""

    name: str
    options: Mapping[str, Any]
    store: Callable[..., Memory] | None = None  # None for the wrappers that are their own memory

    @property
    def needs_stream(self) -> bool:
        return isinstance(self.store, type) and issubclass(self.store, Experience)

    @property
    def is_written(self) -> bool:
        """Whether it is the agent that writes it, in its replies."""
        return self.store is None and bool(MEMORIES[self.name][0].tags)

    @property
    def recorded_options(self) -> dict[str, Any]:
        """As a folder stores them: functions and other objects by their names."""
        plain = (str, int, float, list, tuple, dict, type(None))
        return {k: v if isinstance(v, plain) else name_of(v) for k, v in self.options.items()}

    @property
    def code(self) -> dict[str, str]:
        """A digest of the parts that a user wrote, if there are any."""
        digest = code_digest(*filter(callable, [self.store, *self.options.values()]))
        return {"memory": digest} if digest else {}

    def new_store(self, llm: LLM | None) -> Memory:
        """An empty store. It gets `llm` if it has a parameter of that name."""
        assert self.store is not None
        own = {name: value for name, value in self.options.items() if name not in LIMITS}
        if "llm" in inspect.signature(self.store).parameters:
            own.setdefault("llm", llm)
        try:
            inspect.signature(self.store).bind(**own)
        except TypeError as error:
            raise ValueError(f"cannot make the memory {self.name}: {error}") from None
        try:
            store = self.store(**own)
        except Exception as error:
            hidden = Secrets(secrets_in(own)).hide(str(error))
            if hidden == str(error):
                raise
            raise ValueError(f"cannot make the memory {self.name}: {hidden}") from None
        check_memory(store)
        return store

    def wrap(self, env: gym.Env[str, str], store: Memory | None, lasting: bool) -> TextMemory:
        if store is not None:
            limits = {name: self.options[name] for name in LIMITS}
            return MemoryStore(env, store, **limits, lasting=lasting)
        wrapper, fixed, _ = MEMORIES[self.name]
        wrapped: TextMemory = wrapper(env, **fixed, **self.options)
        return wrapped


def choose_memory(memory: MemoryLike, options: Mapping[str, Any]) -> MemoryChoice:
    """For one of our names, "my_file.py:MyMemory", or a class or function that makes a store."""
    options = {k: v.item() if isinstance(v, np.generic) else v for k, v in options.items()}
    if isinstance(memory, str) and memory in MEMORIES:
        defaults = MEMORIES[memory][2]
        if memory == "window" and "characters" in options:
            defaults = defaults | {"turns": None}
        return MemoryChoice(memory, _filled(memory, defaults, options))
    if isinstance(memory, str) and memory in STORES:
        memory = STORES[memory][0]
    elif isinstance(memory, str):
        if ":" not in memory:
            names = ", ".join([*MEMORIES, *STORES])
            raise ValueError(
                f"memory must be one of {names} or my_file.py:MyMemory, not {memory!r:.80}"
            )
        memory = load_named(memory)
    if not callable(memory):
        raise ValueError(
            "memory must be a class, or a function that makes a memory, so that each episode can "
            f"have its own; not {memory!r:.80}"
        )
    if isinstance(memory, type):
        check_memory(memory)
    for name, (store, limits) in STORES.items():
        if memory is store:
            own = {p.name: p.default for p in inspect.signature(store).parameters.values()}
            own.pop("llm", None)
            filled = _filled(name, LIMITS | limits | own, options)
            filled |= {k: load_named(v) for k in _FUNCTIONS if isinstance(v := filled.get(k), str)}
            return MemoryChoice(name, filled, store)
    return MemoryChoice(name_of(memory), LIMITS | dict(options), memory)


def name_of(thing: Any) -> str:
    """Of a class, a function, a `functools.partial` or any other object."""
    thing = getattr(thing, "func", thing)
    return str(getattr(thing, "__name__", type(thing).__name__))


def _filled(name: str, defaults: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := [option for option in given if option not in defaults]:
        known = join(defaults) or "none"
        raise ValueError(f"the memory {name!r} has no option {unknown[0]!r}; it has {known}")
    return defaults | dict(given)
