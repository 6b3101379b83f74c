"""The trainer's side: sessions on a server, and a harness that sends no transcript."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from openenv.core import GenericEnvClient
from openenv.core.env_server import Tool
from openenv.core.harness import (
    HarnessAdapter,
    HarnessRolloutResult,
    HarnessRunLimits,
    Message,
    ModelStep,
    ResourceSessionFactory,
    RolloutEvent,
    StepEnvSessionAdapter,
    ToolResult,
    ToolTraceEntry,
    VerifyResult,
)

from memenvs.engine.seeds import TRAINING_LIMIT, checked_seed
from memenvs.support.records import as_json

REPLY = Tool(
    name="reply",
    description="Make one move. The result is what you see next.",
    input_schema={
        "type": "object",
        "properties": {"reply": {"type": "string"}},
        "required": ["reply"],
    },
)
_COUNTS = ("step_count", "invalid_moves", "memory_errors", "dropped_turns")


class Session(StepEnvSessionAdapter):
    """One episode on its own connection. Its reward is the task's score."""

    def __init__(self, base_url: str, seed: int, episode_id: str | None) -> None:
        super().__init__(
            GenericEnvClient(base_url=base_url, websocket_ping_timeout_s=None),
            seed=seed,
            episode_id=episode_id,
            tool_specs=[REPLY],
            action_builder=lambda name, arguments: arguments,
            initial_messages_builder=_opening,
            tool_result_builder=_tool_result,
            verify_builder=_verdict,
        )
        self.time_limit: int = self._last_state["time_limit"]


def _opening(first: Any, task: Any) -> list[Message]:
    return [
        {"role": "system", "content": first.observation["instructions"]},
        {"role": "user", "content": first.observation["text"]},
    ]


def _tool_result(name: str, arguments: dict[str, Any], step: Any, state: Any) -> ToolResult:
    seen = step.observation
    return ToolResult(data=seen["text"], done=step.done, metadata={"reward": seen["score"]})


def _verdict(transcript: list[Message], final_state: Any, last: Any, state: Any) -> VerifyResult:
    """An unfinished episode has no score, which is not a score of 0."""
    score = None if last is None else last.observation["score"]
    metrics = {name: state[name] for name in _COUNTS}
    return VerifyResult(env_reward=score, done=score is not None, metrics=metrics)


class Sessions(ResourceSessionFactory):
    """Opens episodes on the server at `base_url`.

    A trainer names an episode by `task`, its prompt, and perhaps by a seed, which in TRL only
    counts the groups. Together with the run's `seed` they choose a training episode. So the
    rollouts of one group play the same episode, and other groups and runs play others. The model
    never sees the prompt. With no task, or outside the training range, a seed is played as it is.
    """

    def __init__(self, base_url: str, seed: int = 0) -> None:
        self.base_url, self.seed = base_url, checked_seed(seed)

    def create(self, task: Any, seed: int | None = None, episode_id: str | None = None) -> Session:
        seed = None if seed is None else checked_seed(seed)
        if seed is None or (task is not None and seed < TRAINING_LIMIT):
            named = task if (seed, self.seed) == (None, 0) else [task, seed, self.seed]
            digest = hashlib.sha256(json.dumps(as_json(named), sort_keys=True).encode()).digest()
            seed = int.from_bytes(digest) % TRAINING_LIMIT
        return Session(self.base_url, seed, episode_id)


class MemoryHarness(HarnessAdapter):
    """Asks the model with two messages a turn: the instructions, and what its memory shows.

    OpenEnv's own harness sends the whole transcript, which is a memory without a limit. The
    result's `messages` are a record of all turns, and no prompt.
    """

    def run_white_box(
        self, model_step: ModelStep, session: Session, limits: HarnessRunLimits | None = None
    ) -> HarnessRolloutResult:
        """Play a whole episode. Limits that could cut it short are refused."""
        for name in ("max_turns", "max_total_tool_calls"):
            if (most := getattr(limits, name, None)) is not None and most < session.time_limit:
                raise ValueError(
                    f"{name} is {most}, but an episode may take {session.time_limit} turns and has "
                    "no score before its end; raise the limit, or serve the task with a lower one"
                )
        instructions, context = session.initial_messages()
        result = HarnessRolloutResult(messages=[instructions])
        while not result.done:
            sampling = dict(limits.sampling) if limits else {}
            step = model_step([dict(instructions), dict(context)], [], sampling)
            arguments = {"reply": step.response.content or ""}
            outcome = session.call_tool(REPLY.name, arguments)
            tokens = {
                key: getattr(step, key) for key in ("prompt_ids", "completion_ids", "logprobs")
            }
            for key, values in tokens.items():
                getattr(result, key).extend(values)
            turn = {"turn": len(result.events), "content": arguments["reply"], **tokens}
            result.events.append(RolloutEvent("model_response", turn))
            result.tool_trace.append(ToolTraceEntry(REPLY.name, arguments, outcome))
            result.messages += [context, step.response.to_message_dict()]
            result.done, context = outcome.done, {"role": "user", "content": outcome.data}
        result.metrics["turns"] = len(result.events)
        return result

    def run_black_box(
        self, session: Session, limits: HarnessRunLimits | None = None
    ) -> HarnessRolloutResult:
        raise NotImplementedError(
            "an agent that runs its own loop keeps its own transcript, so no memory limit would "
            "hold; use run_white_box"
        )
