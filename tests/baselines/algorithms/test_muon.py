import pytest
import torch

from memenvs.baselines import MemoryPPO
from memenvs.baselines.algorithms.descent import orthogonalised
from tests.baselines.toys import MAZE, TINY, same_weights

ONE_STEP = TINY | {"seed": 0, "hidden_size": 16, "n_epochs": 1, "batch_size": 32, "base_width": 16}


@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_strong_and_weak_directions_come_out_alike(shape):
    noise = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(noise, full_matrices=False)
    result = orthogonalised(left * torch.logspace(-5, -3, 16) @ right)
    strengths = left.T @ result @ right.T
    assert strengths.diag().min() > 0.65 and strengths.diag().max() < 1.25
    torch.testing.assert_close(strengths, strengths.diag().diag(), rtol=0, atol=1e-3)
    assert not orthogonalised(torch.zeros(shape)).any()


def test_only_hidden_matrices_leave_adams_path():
    start, adam, muon = (MemoryPPO(MAZE, **ONE_STEP, muon_scale=scale) for scale in (0, 0, 0.5))
    before, by_adam = start.policy.state_dict(), adam.learn(32).policy.state_dict()
    for name, weight in muon.learn(32).policy.named_parameters():
        if name.startswith(("core.", "hidden.")) and name.endswith("weight"):
            length = 0.5 * muon.learning_rate * max(weight.shape) ** 0.5
            expected = before[name] - length * orthogonalised(weight.grad)
            torch.testing.assert_close(weight, expected, rtol=0, atol=length / 1000)
        else:
            assert torch.equal(weight, by_adam[name])


@pytest.mark.parametrize(("saved", "wanted"), [(0.0, 0.2), (0.2, 0.0)])
def test_a_loaded_model_changes_its_optimiser(saved, wanted, tmp_path):
    model = MemoryPPO(MAZE, **ONE_STEP, muon_scale=saved).learn(64)
    model.save(tmp_path)
    kept, changed = (
        MemoryPPO.load(tmp_path, MAZE),
        MemoryPPO.load(tmp_path, MAZE, muon_scale=wanted),
    )
    model.muon_scale = wanted
    model.set_env(MAZE)
    assert same_weights(changed.learn(32), model.learn(32))
    assert not same_weights(changed, kept.learn(32))
