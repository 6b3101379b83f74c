"""A script as Python code to paste."""

from __future__ import annotations

import itertools
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import GraphInstance

from memenvs.testing.scripts import Call, Subject

_FORK_METHODS = {"copy": "copy", "pickle": "pickle", "render": "render"}


def literal(value: Any) -> str:
    """Code that makes the value, exactly."""
    if isinstance(value, np.ndarray):
        text = f"np.array({literal(value.tolist())}, {value.dtype.name!r})"
        return text if value.size else f"{text}.reshape({value.shape})"
    if isinstance(value, np.generic):
        return f"np.{value.dtype.name.replace('bool', 'bool_')}({literal(value.item())})"
    if isinstance(value, float) and not np.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, GraphInstance):
        return f"gym.spaces.GraphInstance{literal(tuple(value))}"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {literal(part)}" for key, part in value.items()) + "}"
    return str(int(value)) if isinstance(value, int) and type(value) is not bool else repr(value)


def listing(check: str, subject: Subject, calls: Sequence[Call]) -> str:
    """A `with reproduce(...)` block that makes these calls."""
    lines = []
    for method, group in itertools.groupby(calls, lambda call: call.method):
        arguments = [literal(call.argument) for call in group]
        if method == "fork":
            lines += [f"env.{_FORK_METHODS.get(check, 'copy')}()"] * len(arguments)
        elif method == "step":
            lines += _loop("action", "env.step({})", arguments)
        else:
            lines += _loop("seed", "env.reset(seed={})", arguments)
    body = textwrap.indent("\n".join(lines).replace("seed=None", ""), "    ")
    limit = f", max_return={subject.max_return!r}" * (subject.max_return is not None)
    limit *= check in ("max_return", "farming")
    code = f"with reproduce({subject.source}, {check!r}{limit}) as env:\n{body}"
    return with_imports(code, "reproduce")


def with_imports(code: str, *names: str) -> str:
    """The code under the imports that it needs, with these names from our package."""
    usual = {r"\bgym\.": "import gymnasium as gym", r"\bnp\.": "import numpy as np"}
    imports = [line for pattern, line in usual.items() if re.search(pattern, code)]
    if "pettingzoo.make" in code:
        imports += ["import memenvs", "import pettingzoo", "memenvs.register_pettingzoo()"]
    imports += [f"from memenvs.testing import {name}" for name in names]
    return "\n".join([*imports, "", code]).lstrip()


def _loop(name: str, template: str, arguments: list[str]) -> list[str]:
    if len(arguments) <= 3:
        return [template.format(argument) for argument in arguments]
    parts: list[str] = []
    for argument, run in itertools.groupby(arguments):
        count = len(list(run))
        parts += [f"*[{argument}] * {count}"] if count > 3 else [argument] * count
    items = parts[0][1:] if len(parts) == 1 else f"[{', '.join(parts)}]"
    return [f"for {name} in {items}:", f"    {template.format(name)}"]
