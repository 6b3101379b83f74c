"""Opaque Knapsack played by writing Python, in a runtime that keeps its variables or does not.

Each action is one block of code that calls the task's tools in a sandbox. docs/knapsack.md gives
the protocol, the settings and what `info` counts.
"""

from __future__ import annotations

import json
import re
import textwrap
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from memenvs.engine import Dials, dial
from memenvs.engine.dials import dial_specs
from memenvs.engine.env import TaskEnv, task_options
from memenvs.engine.seeds import checked_seed
from memenvs.engine.text_space import Prose
from memenvs.support.checks import suggestion
from memenvs.support.plugins import load
from memenvs.tasks.knapsack import tools
from memenvs.tasks.knapsack.code_tools import Toolbox
from memenvs.tasks.knapsack.interpreter import MAX_ERROR, MAX_NAME, MAX_NAMES, MAX_OUTPUT, Outcome
from memenvs.tasks.knapsack.sandbox import Sandbox
from memenvs.tasks.knapsack.state import MAX_FILE_ITEMS, KnapsackDials
from memenvs.tasks.knapsack.task_file import generated_instance, read_task
from memenvs.tasks.knapsack.words import goal

MAX_CODE = 50_000  # characters
# JSON may spend 12 characters on one.
_MAX_OBSERVATION = 12 * (MAX_OUTPUT + MAX_ERROR + 2 * MAX_NAMES * (MAX_NAME + 1) + 100)
_BLOCK = re.compile(r"^[ \t]*```([\w+-]*)[ \t]*\n(.*?)(?:```[ \t]*$|\Z)", re.M | re.S)
_UNPRINTABLE = re.compile(r"[^ -~]")  # a model's code must not reach a terminal as escape codes
_RETURNS = {
    "list_items": "list_items() -> JSON string",
    "reveal_classes": "reveal_classes() -> JSON string",
    "inspect": "inspect(item_id) -> JSON string with class, value and weight",
    "take_item": "take_item(item_id) -> None",
    "finish": "finish() -> None",
}


@dataclass(frozen=True)
class RuntimeDials(Dials):
    runtime: str = dial(
        "persistent",
        "Whether variables survive between turns.",
        choices=("persistent", "stateless"),
    )
    preset: str | None = dial(None, "The task's sizes.", choices=("Easy", "Hard"))
    max_turns: int = dial(40, "Blocks of code in an episode.", low=1, high=10_000)
    calls_per_turn: int = dial(25, "Tool calls in one block.", low=1, high=5000)
    turn_seconds: float = dial(5.0, "How long one block may run.", low=0.05, high=600.0)

    def check(self) -> None:
        if self.max_steps is not None:
            raise ValueError("the code environment has max_turns in place of max_steps")


class KnapsackCodeEnv(gym.Env[str, str]):
    """Opaque Knapsack, where each action is a block of Python that calls tools in a sandbox.

    Args:
        runtime: "persistent" keeps variables between turns, and "stateless" does not.
        preset: "Easy" or "Hard" for those sizes of the task.
        max_turns: Blocks of code in an episode.
        calls_per_turn: Tool calls in one block.
        turn_seconds: How long one block may run.
        dials: Those of OpaqueKnapsack. `rules` is "paper" unless told otherwise.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": ["ansi", "human", "rgb_array"],
        "render_fps": 4,
        "action_format": "python",
    }

    def __init__(
        self, *, render_mode: str | None = None, view: str | None = None, **dials: Any
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            modes = ", ".join(self.metadata["render_modes"])
            raise ValueError(f"render_mode must be {modes} or None, not {render_mode!r}")
        if view not in (None, "text"):
            raise ValueError(f"the code environment has only the view 'text', not {view!r}")
        own = [spec.name for spec in dial_specs(RuntimeDials)]
        known = list(dict.fromkeys(own + [spec.name for spec in dial_specs(KnapsackDials)]))
        if unknown := [name for name in dials if name not in known]:
            hint = suggestion(unknown[0], known) or f"; choose from {', '.join(known)}"
            raise ValueError(f"OpaqueKnapsackCode has no dial {unknown[0]!r}{hint}")
        self.settings = settings = RuntimeDials(**{k: dials.pop(k) for k in own if k in dials})
        self.game = TaskEnv(
            f"memenvs/OpaqueKnapsack{f'-{settings.preset}' if settings.preset else ''}-v0",
            **{"rules": "paper", "file_items": MAX_FILE_ITEMS, **dials},
            max_steps=settings.max_turns * settings.calls_per_turn + 2,  # never reached
        )
        if self.dials.late_capacity or self.dials.reveal_first:
            raise ValueError("the code environment takes neither late_capacity nor reveal_first")
        self._sandbox = Sandbox(settings.turn_seconds, settings.calls_per_turn)
        self._toolbox: Toolbox | None = None
        self.metadata = dict(self.metadata)
        self.render_mode = render_mode
        self.observation_space = Prose(_MAX_OBSERVATION)
        self.action_space = Prose(MAX_CODE)

    @property
    def dials(self) -> Any:
        """The task's resolved dials. Those of the runtime are in `settings`."""
        return self.game.dials

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        options = task_options(options)
        if "task" in options:
            options["task"] = read_task(options["task"])
        seed = None if seed is None else checked_seed(seed)
        first = seed is None and self._toolbox is None
        self.game.reset(
            seed=int(self.np_random.integers(2**62)) if first else seed, options=options
        )
        super().reset(seed=seed)
        task = options.get("task") or generated_instance(self.game.batch.state())
        self._toolbox = Toolbox(self.game, task, self.settings.calls_per_turn)
        self._snapshot: bytes | None = None
        self._names: tuple[str, ...] = ()
        self._counts = {"turns": 0, "characters_written": 0, "missing_variable_errors": 0}
        facts = {
            "rules": self.dials.rules,
            "capacity": task.capacity,
            "inspect_budget": task.budget,
            **({"items": len(task.items)} if self.dials.strict else {"classes": task.classes}),
            "calls_per_turn": self.settings.calls_per_turn,
        }
        observation = self._show("", {"task": facts})
        return observation, self._info(self._toolbox) | {"instructions": self._instructions(facts)}

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        toolbox = self._toolbox
        if toolbox is None or toolbox.ending is not None:
            raise gym.error.ResetNeeded("an episode is over or has not begun; call reset first")
        if not isinstance(action, str):
            raise ValueError(f"the action must be Python code as a string, not {action!r:.80}")
        toolbox.begin_turn()
        code = first_block(action[: 4 * MAX_CODE])
        outcome = self._run(code, toolbox)
        self._counts["turns"] += 1
        self._counts["characters_written"] += len(action)
        self._counts["missing_variable_errors"] += outcome.error_type == "NameError"
        if self.settings.runtime == "stateless":
            self._names = outcome.names
        elif outcome.snapshot is not None:
            self._snapshot, self._names = outcome.snapshot, outcome.names
        terminated = toolbox.finish_called or toolbox.ending is not None
        truncated = not terminated and self._counts["turns"] == self.settings.max_turns
        if terminated or truncated:
            toolbox.end()
        feedback = {
            "success": outcome.error is None,
            "result": None,
            "output": outcome.output,
            "error": outcome.error and toolbox.with_published_name(outcome.error),
        }
        observation = self._show(code[:MAX_CODE], {"observation": feedback})
        info = self._info(toolbox) | {"error_type": outcome.error_type or ""}
        return observation, toolbox.reward, terminated, truncated, info

    def render(self) -> Any:
        """The last block and what it gave, above the knapsack and the items that could go in it."""
        if self.render_mode is None:
            gym.logger.warn("render() does nothing unless the environment has a render_mode")
            return None
        if self._toolbox is None:
            raise gym.error.ResetNeeded("call reset before render")
        task, state = self._toolbox.task, self._toolbox.state
        code, observation = self._shown
        if self.render_mode == "rgb_array":
            renderer = load("memenvs.render.renderer:Renderer")("rgb_array")
            return renderer.render(self.game.setup, observation, state)
        lines = [f"Turn {self._counts['turns']} of {self.settings.max_turns}", "", "The agent:"]
        lines += [f"  >>> {_UNPRINTABLE.sub('?', line)}" for line in code.splitlines()]
        lines += [f"  {observation}", "", "Really there:"]
        lines.append(
            f"  load {state.load} of {task.capacity}, value {state.held_value} of {task.optimum}, "
            f"{state.budget} of {task.budget} inspections left"
        )
        for index, item in enumerate(task.items):
            if item.class_name in task.allowed:
                marks = [" inspected"] * int(state.inspected[index])
                marks += [" taken"] * int(state.taken[index]) + [" optimal"] * (item in task.best)
                facts = f"class {item.class_name} value {item.value:>4} weight {item.weight:>3}"
                lines.append(f"  {item.id} {facts}{''.join(marks)}")
        if self.render_mode == "human":
            print("\n".join(lines), end="\n\n")
            return None
        return "\n".join(lines)

    def close(self) -> None:
        self._sandbox.close()

    def _run(self, code: str, toolbox: Toolbox) -> Outcome:
        if not code.strip():
            return Outcome("", "SyntaxError: there was no code to run.", "SyntaxError")
        if len(code) > MAX_CODE:
            message = f"SyntaxError: a block may have at most {MAX_CODE:,} characters."
            return Outcome("", message, "SyntaxError")
        return self._sandbox.run(code, toolbox.functions(), self._snapshot, self._counts["turns"])

    def _show(self, code: str, message: dict[str, Any]) -> str:
        persistent = self.settings.runtime == "persistent"
        header = {
            "runtime": "persistent" if persistent else "reset",  # the published words
            "active_globals": self._names if persistent else (),
            "last_step_globals": self._names,
        }
        observation = json.dumps(message | {"runtime_state": header})
        self._shown = (code, observation)
        if self.render_mode == "human":
            self.render()
        return observation

    def _info(self, toolbox: Toolbox) -> dict[str, Any]:
        info: dict[str, Any] = self._counts | {"tool_calls": toolbox.total_calls}
        if toolbox.ending is None:
            return info
        state = toolbox.state
        return info | {
            "is_success": toolbox.ending["is_success"],
            "score": toolbox.ending["score"],
            "agent_value": state.held_value,
            "optimal_value": state.optimum,
            "optimality_gap": state.optimum - state.held_value,
            "weight_used": state.load,
            "capacity": state.capacity,
            "items_taken_count": state.taken_count,
            "inspected_count": state.inspected_count,
        }

    def _instructions(self, facts: dict[str, Any]) -> str:
        settings = self.settings
        known = "The first message gives the capacity and the budget, once."
        if not self.dials.strict:  # the published prompt stays in sight
            known = (
                f"The capacity is {facts['capacity']}, the budget is {facts['inspect_budget']}, "
                f"and the classes that occur are {', '.join(facts['classes'])}."
            )
        variables = "Your variables and functions survive between turns."
        if settings.runtime == "stateless":
            variables = "Every turn starts afresh: no variable or function survives."
        described = tools.descriptions(self.dials).items()
        return "\n".join(
            [
                f"{goal(self.dials)} {known}",
                f"Each turn, write one block of Python; you have {settings.max_turns} turns. "
                f"{variables} You see only what you print. A block may make "
                f"{settings.calls_per_turn} tool calls, refused ones included:",
                *(f"- {_RETURNS[name]}. {description}" for name, description in described),
                "A refused call raises ToolRuntimeException, which you can catch. json is already "
                "imported; re, math, collections, itertools, functools and random can be. This is "
                "a subset of Python: no del, yield, subclassing, heapq, numpy, files or network. "
                f"A block may run for {settings.turn_seconds:g} seconds and print "
                f"{MAX_OUTPUT:,} characters.",
            ]
        )


def first_block(text: str) -> str:
    """The first fenced Python block, or the whole text if it has none."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    kinds = ("", "py", "python", "python3")
    blocks = (found[2] for found in _BLOCK.finditer(text) if found[1].lower() in kinds)
    return textwrap.dedent(next(blocks, text)).rstrip()
