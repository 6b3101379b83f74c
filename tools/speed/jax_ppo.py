"""The rival: recurrent PPO with acting, the environment and the update under one `jax.jit`.

It has the layers and sizes of our `lstm` policy with `block=own`, and plays gymnax's MemoryChain.
"""

from __future__ import annotations

import importlib
from typing import Any, NamedTuple

from tools.speed.turns import ENVS, EPOCHS, MINIBATCH, STEPS, WIDTH, serve

gymnax, jax, jnp, optax = map(importlib.import_module, ("gymnax", "jax", "jax.numpy", "optax"))

GAMMA, LAMBDA, CLIP, VALUE_WEIGHT, ENTROPY_WEIGHT = 0.95, 0.8, 0.2, 0.5, 0.003
ENV, _DEFAULTS = gymnax.make("MemoryChain-bsuite")
DIALS = _DEFAULTS.replace(memory_length=50)
OPTIMISER = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(2e-3))


class Play(NamedTuple):
    """What carries over from one step to the next."""

    observations: Any
    worlds: Any
    memory: Any
    starts: Any


class Steps(NamedTuple):
    """Each array starts with (time, environment)."""

    observations: Any
    starts: Any
    actions: Any
    log_probs: Any
    values: Any
    rewards: Any
    ends: Any


def network(weights: Any, observations: Any, memory: Any, starts: Any) -> tuple[Any, Any, Any]:
    """The log policy, the values and the next memory."""

    def linear(name: str, x: Any) -> Any:
        return x @ weights[name][0] + weights[name][1]

    def lstm(memory: Any, step: Any) -> Any:
        from_input, start = step
        hidden, cell = (part * ~start[:, None] for part in memory)
        write, forget, candidate, show = jnp.split(from_input + hidden @ weights["recur"][0], 4, -1)
        cell = jax.nn.sigmoid(forget + 1) * cell + jax.nn.sigmoid(write) * jnp.tanh(candidate)
        hidden = jax.nn.sigmoid(show) * jnp.tanh(cell)
        return (hidden, cell), hidden

    features = jax.nn.relu(jax.nn.standardize(linear("encode", observations)))
    memory, recalled = jax.lax.scan(lstm, memory, (linear("input", features), starts))
    hidden = jax.nn.relu(linear("hidden", jnp.concatenate([recalled, features], -1)))
    outputs = linear("output", hidden)
    return jax.nn.log_softmax(outputs[..., :-1]), outputs[..., -1], memory


def taken(log_policy: Any, actions: Any) -> Any:
    return jnp.take_along_axis(log_policy, actions[..., None], -1)[..., 0]


def collect(weights: Any, play: Play, key: Any) -> tuple[Play, Steps, Any]:
    """A rollout, and its advantages."""

    def look(play: Play) -> tuple[Any, Any, Any]:
        return network(weights, play.observations[None], play.memory, play.starts[None])

    def act(play: Play, key: Any) -> tuple[Play, Steps]:
        (log_policy,), (values,), memory = look(play)
        actions = jax.random.categorical(key, log_policy)
        observations, worlds, rewards, over, cut, _ = jax.vmap(ENV.step, (0, 0, 0, None))(
            jax.random.split(key, ENVS), play.worlds, actions, DIALS
        )
        ends, log_probs = over | cut, taken(log_policy, actions)
        step = Steps(play.observations, play.starts, actions, log_probs, values, rewards, ends)
        return Play(observations, worlds, memory, ends), step

    def estimate(later: Any, step: Steps) -> Any:
        advantage, value = later
        advantage = step.rewards + GAMMA * ~step.ends * (value + LAMBDA * advantage) - step.values
        return (advantage, step.values), advantage

    play, steps = jax.lax.scan(act, play, jax.random.split(key, STEPS))
    _, advantages = jax.lax.scan(estimate, (jnp.zeros(ENVS), look(play)[1][0]), steps, reverse=True)
    return play, steps, advantages


def loss(weights: Any, memory: Any, steps: Steps, advantages: Any) -> Any:
    log_policy, values, _ = network(weights, steps.observations, memory, steps.starts)
    ratio = jnp.exp(taken(log_policy, steps.actions) - steps.log_probs)
    gain = jnp.minimum(ratio * advantages, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_policy) * log_policy).sum(-1)
    error = (values - steps.values - advantages) ** 2
    return (VALUE_WEIGHT * error - gain - ENTROPY_WEIGHT * entropy).mean()


def iterate(weights: Any, moments: Any, play: Play, key: Any) -> tuple[Any, Any, Play, Any]:
    """One rollout and its update."""
    key, acting, shuffling = jax.random.split(key, 3)
    after, *rollout = collect(weights, play, acting)

    def descend(learner: Any, chosen: Any) -> Any:
        weights, moments = learner
        memory = jax.tree.map(lambda part: part[chosen], play.memory)
        minibatch = jax.tree.map(lambda part: part[:, chosen], rollout)
        change, moments = OPTIMISER.update(jax.grad(loss)(weights, memory, *minibatch), moments)
        return (optax.apply_updates(weights, change), moments), None

    shuffle = jax.vmap(lambda key: jax.random.permutation(key, ENVS))
    minibatches = shuffle(jax.random.split(shuffling, EPOCHS)).reshape(-1, MINIBATCH // STEPS)
    (weights, moments), _ = jax.lax.scan(descend, (weights, moments), minibatches)
    return weights, moments, after, key


def main() -> None:
    key = jax.random.key(0)
    observations, worlds = jax.vmap(ENV.reset, (0, None))(jax.random.split(key, ENVS), DIALS)
    shapes = {
        "encode": (observations.shape[-1], WIDTH),
        "input": (WIDTH, 4 * WIDTH),
        "recur": (WIDTH, 4 * WIDTH),
        "hidden": (2 * WIDTH, WIDTH),
        "output": (WIDTH, ENV.num_actions + 1),
    }
    weights = {
        name: (jax.random.normal(own, shape) / shape[0] ** 0.5, jnp.zeros(shape[1]))
        for (name, shape), own in zip(shapes.items(), jax.random.split(key, 5), strict=True)
    }
    play = Play(observations, worlds, (jnp.zeros((ENVS, WIDTH)),) * 2, jnp.ones(ENVS, bool))
    run, jitted = (weights, OPTIMISER.init(weights), play, key), jax.jit(iterate)

    def train() -> None:
        nonlocal run
        run = jax.block_until_ready(jitted(*run))

    serve(train)


if __name__ == "__main__":
    main()
