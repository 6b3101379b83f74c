"""The tasks in JAX, with gymnax's interface. docs/jax.md describes it."""

from memenvs.support.checks import require

require("jax", "jax")

from memenvs.interop.jax.checkpoints import register_with_flax  # noqa: E402
from memenvs.interop.jax.env import (  # noqa: E402
    Environment,
    EnvParams,
    EnvState,
    evaluation_keys,
    make,
)

register_with_flax()

__all__ = ["EnvParams", "EnvState", "Environment", "evaluation_keys", "make"]
