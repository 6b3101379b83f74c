import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from tests.contract.support import EASY_IDS, IDS, over, plain


def present(info):
    """Vector `info` as plain values, without the entries that its masks call absent."""
    found = {}
    for key, values in info.items():
        if not key.startswith("_") and info[f"_{key}"].any():
            slots = info[f"_{key}"].nonzero()[0].tolist()
            nested = isinstance(values, dict)
            found[key] = (
                present(values) if nested else {slot: plain(values[slot]) for slot in slots}
            )
    return found


def comparable(output):
    return plain(output[:-1]), present(output[-1])


@over(EASY_IDS)
@pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.name)
@pytest.mark.parametrize("view", ["array", "state", "text"])
def test_native_batch_equals_gymnasiums_own_over_single_environments(env_id, mode, view):
    dials = {"view": view, "max_steps": 14}
    native = gym.make_vec(env_id, num_envs=3, autoreset_mode=mode, **dials)
    reference = SyncVectorEnv([lambda: gym.make(env_id, **dials)] * 3, autoreset_mode=mode)
    assert native.metadata["autoreset_mode"] is mode
    assert native.single_observation_space == reference.single_observation_space
    assert native.action_space == reference.action_space
    assert comparable(native.reset(seed=11)) == comparable(reference.reset(seed=11))
    rng = np.random.default_rng(0)
    count = len(native.setup.action_names)
    for _ in range(45):
        actions = rng.integers(count, size=3)
        if view == "text":
            commands = list(map(native.setup.words.command, actions.tolist(), native.batch.look()))
            actions = tuple("xyzzy" if rng.random() < 0.1 else command for command in commands)
        output = native.step(actions)
        assert comparable(output) == comparable(reference.step(actions))
        assert native.observation_space.contains(output[0])
        ended = output[2] | output[3]
        if mode is AutoresetMode.DISABLED and ended.any():
            resets = [envs.reset(options={"reset_mask": ended}) for envs in (native, reference)]
            assert comparable(resets[0]) == comparable(resets[1])


@over(IDS)
def test_a_copied_batch_has_the_same_future_and_outputs_are_fresh(env_id):
    envs = gym.make_vec(env_id, num_envs=5, view="array")
    actions = np.random.default_rng(1).integers(envs.single_action_space.n, size=(40, 5))
    envs.reset(seed=2**64 - 3)
    for row in actions[:10]:
        envs.step(row)
    twins = [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    kept = [envs.step(row) for row in actions[10:]]
    for twin in twins:
        assert [plain(twin.step(row)) for row in actions[10:]] == plain(kept)
