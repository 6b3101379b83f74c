"""The kernel's operations as JAX functions of one environment. `vmap` makes each one call."""

from __future__ import annotations

import functools
import hashlib
import math
from typing import Any

import jax
import jax.numpy as jnp
import numba
import numpy as np

from memenvs.engine import loops
from memenvs.engine.compiler import compile_loop
from memenvs.engine.setup import Setup
from memenvs.engine.state import Array
from memenvs.interop.jax import kernel, xla
from memenvs.interop.jax.addresses import RAISED, address_of

_IN_PLACE = {kernel.LOOK: (0,), kernel.STEP: (0,), kernel.RENEW: (0, 1)}  # input i is output i
_made: dict[tuple[Any, ...], Calls] = {}


def calls_for(setup: Setup, reveals: bool) -> Calls:
    """The calls of a task at its dials, which are registered with XLA only once."""
    xla.interface_version()
    if numba.config.DISABLE_JIT:
        raise RuntimeError("JAX calls the compiled rules, so NUMBA_DISABLE_JIT must not be set")
    key = (setup.id, setup.task, repr(setup.dial_values), reveals)
    if key not in _made:
        _made[key] = Calls(setup, reveals)
    return _made[key]


class Calls:
    """`calls(operation, *inputs)` gives the outputs of one of the kernel's operations."""

    def __init__(self, setup: Setup, reveals: bool) -> None:
        task, layout, action_count = setup.task, setup.layout, len(setup.action_names)
        self._config = layout.config
        plan = self._plan = np.zeros((), kernel.PLAN)
        plan["advance"] = address_of(setup.advance, kernel.ADVANCE)
        compiled = [setup.advance]
        if task.mask is not None:
            masks = setup.compile(loops.from_observations, fill=task.mask)
            plan["mask"] = address_of(masks, kernel.FILL_MASKS)
            compiled.append(masks)
        if reveals:
            hidden = setup.compile(loops.from_states, fill=task.reveal)
            plan["reveal"] = address_of(hidden, kernel.FILL_HIDDEN)
            compiled.append(hidden)
        plan["config"] = self._config.ctypes.data
        plan["rungs"], plan["config_bytes"] = self._config.shape
        plan["observation_size"], plan["hidden_size"] = setup.observation_size, setup.hidden_size
        plan["row_bytes"], plan["action_count"] = layout.row_bytes, action_count
        plan["time_limit"] = setup.time_limit

        self._messages = {
            loops.BAD_ACTION: f"an action of {setup.id} must be from 0 to {action_count - 1}",
            kernel.BAD_LIMIT: f"max_steps_in_episode must be from 1 to {setup.time_limit}; for "
            f"longer episodes of {setup.id}, give make the dial max_steps",
            RAISED: f"a rule of {setup.id} raised an exception; play it through gym.make to see it",
        }
        self._work = compile_loop(kernel.work, "jax", {})
        work = address_of(self._work, kernel.WORK)
        # A saved executable knows only this name, so it must mean these rules in every process.
        code = [loop.py_func.__qualname__ for loop in (*compiled, self._work)]  # type: ignore[union-attr]
        digest = hashlib.sha256(repr((setup.id, setup.dial_values, code)).encode())
        digest.update(self._config.tobytes())
        name = f"memenvs_{task.name}_{digest.hexdigest()[:24]}"
        self._target = xla.register(name, work, plan, list(self._messages.values()))

        shaped = jax.ShapeDtypeStruct
        memory = shaped((layout.row_bytes // 4,), np.uint32)
        both = [memory, shaped((setup.observation_size,), np.float32)]
        self._outputs = dict.fromkeys((kernel.BEGIN, kernel.LOOK, kernel.RENEW), both) | {
            kernel.STEP: both + [shaped((), np.float32)] * 2 + [shaped((), np.bool_)] * 3,
            kernel.MASK: [shaped((action_count,), np.int8)],
            kernel.REVEAL: [shaped((setup.hidden_size,), np.float32)],
        }

    def __call__(self, operation: int, *inputs: Any) -> Any:
        """The kernel trusts the shapes and dtypes of the inputs, so check them first."""
        outputs = jax.lax.platform_dependent(
            *inputs,
            cpu=functools.partial(self._directly, operation),
            default=functools.partial(self._through_python, operation),
        )
        # A foreign call forgets how a batch is sharded. This restores it, and XLA then drops it.
        tie = inputs[0][0] != 0
        return [jnp.where(tie, output, output) for output in outputs]

    def _directly(self, operation: int, *inputs: Any) -> list[Any]:
        call = jax.ffi.ffi_call(
            self._target,
            self._outputs[operation],
            vmap_method="broadcast_all",
            input_output_aliases={index: index for index in _IN_PLACE.get(operation, ())},
        )
        return list(call(*inputs, operation=np.int64(operation)))

    def _through_python(self, operation: int, *inputs: Any) -> list[Any]:
        """For an accelerator, which has to hand its arrays to the CPU."""
        on_host, outputs = functools.partial(self._on_host, operation), self._outputs[operation]
        return list(jax.pure_callback(on_host, outputs, *inputs, vmap_method="broadcast_all"))

    def _on_host(self, operation: int, *given: Any) -> list[Array]:
        inputs = [np.array(each, order="C") for each in given]
        axes, in_place = inputs[0].shape[:-1], _IN_PLACE.get(operation, ())
        outputs = [
            inputs[index] if index in in_place else np.empty(axes + output.shape, output.dtype)
            for index, output in enumerate(self._outputs[operation])
        ]
        buffers = np.array([each.ctypes.data for each in inputs + outputs], np.int64)
        status = self._work(self._plan.ctypes.data, operation, math.prod(axes), buffers)
        if status < 0:
            raise ValueError(self._messages[status])
        return outputs
