import gymnasium as gym
import pytest

from memenvs import wrappers
from memenvs.baselines import MemoryPPO


@pytest.mark.parametrize(("bits", "expected"), [(0, 0.5), (1, 1.0)])
def test_memoryless_ppo_beats_the_ceiling_only_with_external_memory(bits, expected):
    def make(count):
        envs = gym.make_vec("memenvs/MemoryChain-v0", count, autoreset_mode="SameStep", length=1)
        return wrappers.vector.ExternalMemory(envs, bits=bits) if bits else envs

    model = MemoryPPO(make(128), core="mlp", seed=0, gae_lambda=1.0).learn(150_000)
    envs = make(1000)
    observations, info = envs.reset(seed=2**63)
    while "final_info" not in info:
        observations, *_, info = envs.step(model.predict(observations)[0])
    assert info["final_info"]["score"].mean() == pytest.approx(expected, abs=0.06)
