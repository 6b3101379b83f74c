"""What the protocol asks of a learner, and what it records about one."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from memenvs.evaluation.agents import is_sb3_model
from memenvs.evaluation.identity import file_digests, user_code
from memenvs.lifelong.life import Life, spelled_tasks
from memenvs.support.code import own_classes
from memenvs.support.records import as_json

_SAVING = {"save_state", "load_state"}
_HOOKS = {"on_task_start", "on_task_end", "set_task"}


def as_learner(learner: Any) -> Any:
    """What a method returned, checked, and adapted if it is a Stable-Baselines3 model."""
    if not (hasattr(learner, "learn") or hasattr(learner, "study")) or not hasattr(
        learner, "predict"
    ):
        raise ValueError(
            f"a learner needs learn(steps) and predict(...), and {type(learner).__name__} lacks one"
        )
    if hasattr(learner, "save_state") != hasattr(learner, "load_state"):
        raise ValueError("a learner needs both save_state and load_state, or neither")
    if hasattr(learner, "switches") != hasattr(learner, "routed_to"):
        raise ValueError("a learner needs both switches and routed_to, or neither")
    if is_sb3_model(learner):
        from memenvs.lifelong.sb3 import Sb3Learner  # it imports torch

        return Sb3Learner(learner)
    return learner


def describe(learner: Any, method: Callable[..., Any], life: Life) -> None:
    """Fill in what a life's record says about its learner."""
    life.task_information = _task_information(learner, life)
    if callable(getattr(learner, "hyperparameters", None)):
        life.hyperparameters = as_json(learner.hyperparameters()) | life.options
    own = _unwrapped(learner)
    # A function need not name the class that it builds, so the learner's counts too.
    built = type(own) if own_classes(own) and type(own) is not method else None
    life.code = user_code(method=method, learner=built, core=getattr(learner, "core_class", None))
    for env_id in dict.fromkeys(task.id for task in life.suite.tasks):
        life.code |= {f"task {env_id}": digest for digest in user_code(env_id).values()}
    life.code |= file_digests(spelled_tasks(life.suite), life.hyperparameters | life.options)
    life.code |= getattr(learner, "digests", {})  # of inputs that are no single files


def stored_bytes(learner: Any) -> int | None:
    """What the learner says that it keeps beyond one network."""
    size = learner.stored_bytes() if hasattr(learner, "stored_bytes") else None
    return None if size is None else int(size)


def unsaved_state(learner: Any) -> str | None:
    """Why a library's `save_state` may miss some of this learner's state, if it may."""
    own = _unwrapped(learner)
    if getattr(own, "_vec_normalize_env", None) is not None and not hasattr(own, "save_state"):
        return "the statistics of its VecNormalize were not saved"
    classes = own_classes(own)
    attached = {name for name, value in getattr(own, "__dict__", {}).items() if callable(value)}
    methods = {name for kind in classes for name in vars(kind) if _is_method(kind, name)}
    # A class that only sets things up runs no code later, so it gathers no state.
    active = methods - {"__init__", "hyperparameters", "stored_bytes"} | attached & _HOOKS
    if not active or methods | attached >= _SAVING:
        return None
    return (
        f"{type(own).__name__} adds {min(active)} without a save_state and load_state of its "
        "own, so its state may be lost. Define both to make it resume; they may do nothing"
    )


def _is_method(kind: type, name: str) -> bool:
    return inspect.isfunction(vars(kind)[name]) and not name.startswith("__annotate")


def _unwrapped(learner: Any) -> Any:
    return getattr(learner, "wrapped_model", learner)


def _task_information(learner: Any, life: Life) -> str:
    told, offline = hasattr(learner, "set_task"), hasattr(learner, "study")
    if (told or offline) and any(len(block.tasks) > 1 for block in life.scenario.blocks):
        raise ValueError(f"{life.method} is told its task, so each block must have only one")
    if told or life.observe_task:
        return "identities"
    own = _unwrapped(learner)
    hooked = hasattr(own, "on_task_start") or hasattr(own, "on_task_end")
    return "boundaries" if hooked or offline else "none"
