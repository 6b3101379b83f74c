import pytest
import torch

from memenvs.baselines.cores import scan


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_scan_by_hand():
    starts = torch.tensor([[False], [False], [True], [False]])
    states = scan(torch.tensor(0.5), torch.ones(4, 1), torch.tensor([4.0]), starts)
    assert states.flatten().tolist() == [3.0, 2.5, 1.0, 1.5]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex64, torch.complex128])
@pytest.mark.parametrize("shape", [(), (19,), (2, 1), (3, 1, 1), (5, 1, 1, 19), (5, 3, 2, 19)])
def test_scan_matches_a_loop_in_values_and_gradients(dtype, shape):
    starts = torch.rand(5, 3) < 0.3
    decay, drive, state = sources = [
        torch.randn(size, dtype=dtype, requires_grad=True)
        for size in (shape, (5, 3, 2, 19), (3, 2, 19))
    ]
    found, expected = scan(*sources, starts), []
    for factor, added, start in zip(decay.expand_as(drive), drive, starts, strict=True):
        state = factor * state * ~start[:, None, None] + added
        expected.append(state)
    weights = torch.randn_like(found)
    torch.testing.assert_close(
        *((y, torch.autograd.grad(y, sources, weights)) for y in (found, torch.stack(expected))),
        atol=1e-4,
        rtol=1e-4,
    )


def test_changing_the_result_in_place_leaves_the_gradient_right():
    decay, starts = torch.tensor(0.5, requires_grad=True), torch.zeros(2, 1, dtype=torch.bool)
    scan(decay, torch.ones(2, 1), torch.zeros(1), starts).mul_(3).sum().backward()
    assert decay.grad == 3


def test_a_complex_decay_turns_a_real_drive():
    starts = torch.zeros(3, 1, dtype=torch.bool)
    states = scan(torch.tensor(1j), torch.ones(3, 1), torch.zeros(1), starts)
    assert states.flatten().tolist() == [1, 1 + 1j, 1j]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"decay": 0.9}, "decay must be a tensor, not float"),
        ({"initial": (torch.zeros(2, 3),)}, "initial must be a tensor, not tuple"),
        ({"decay": torch.ones(4, 2)}, r"\(4, 2\), which does not broadcast to drive's \(4, 2, 3\)"),
        ({"decay": torch.ones(1, 4, 2, 3)}, "does not broadcast"),
        ({"drive": torch.ones(4)}, r"drive must be \(time, batch, \.\.\.\)"),
        ({"drive": torch.ones(0, 2, 3)}, "time above 0"),
        ({"initial": torch.zeros(3)}, r"one step of drive, \(2, 3\), not \(3,\)"),
        ({"starts": torch.zeros(4, 2)}, "booleans .* not torch.float32"),
        ({"starts": torch.zeros(2, 4, dtype=torch.bool)}, r"\(time, batch\) = \(4, 2\)"),
    ],
)
def test_mistakes_are_named(change, message):
    sound = {"decay": torch.ones(3), "drive": torch.ones(4, 2, 3), "initial": torch.zeros(2, 3)}
    with pytest.raises((TypeError, ValueError), match=message):
        scan(**sound | {"starts": torch.zeros(4, 2, dtype=torch.bool)} | change)
