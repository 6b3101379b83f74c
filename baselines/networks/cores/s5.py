"""S5: a diagonal complex state space model, with the resets of its use in reinforcement learning.

h[t] = exp(ΛΔ) h[t - 1] + (exp(ΛΔ) - 1) / Λ · B u[t]        y[t] = 2 Re(C h[t]) + D u[t]

From Smith et al., "Simplified State Space Layers for Sequence Modeling" (2022), with the resets of
Lu et al., "Structured State Space Models for In-Context Reinforcement Learning" (2023).
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.base import Layered, State, bounded, checked_size
from memenvs.baselines.networks.kernels.diagonal import diagonal_layer, ungated
from memenvs.baselines.networks.kernels.fused import stock_weights

LEAST_DAMPING = 1e-4
STEP_RANGE = (0.001, 0.1)  # of the initial Δ


class S5(Layered):
    """Residual layers, each with `modes` complex numbers of state and a gated output."""

    pre_norm = False

    def __init__(
        self, input_size: int, hidden_size: int, *, modes: int = 32, layers: int = 2
    ) -> None:
        checked_size("modes", modes, 1024)
        super().__init__(input_size, hidden_size, layers, lambda: _Layer(hidden_size, modes))
        self.modes = modes

    def initial_state(self, batch: int) -> State:
        return tuple(self._zeros(batch, 2 * self.modes) for _ in self.layers)


class _Layer(nn.Module):
    def __init__(self, width: int, modes: int) -> None:
        super().__init__()
        self.damping = nn.Parameter(torch.full((modes,), 0.5))  # -Re Λ
        self.frequency = nn.Parameter(_hippo_frequencies(modes))  # Im Λ
        self.log_step = nn.Parameter(torch.empty(modes).uniform_(*map(math.log, STEP_RANGE)))
        # Normal matrices stay normal under HiPPO's unitary change of basis, so it is left out.
        self.write = nn.Parameter(torch.randn(width, 2 * modes) / math.sqrt(2 * width))  # B
        self.read = nn.Parameter(torch.randn(2 * modes, width) / math.sqrt(2 * modes))  # C
        self.skip = nn.Parameter(torch.randn(width))  # D
        self.gated = nn.Linear(width, 2 * width)

    def forward(self, x: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        poles = bounded(self.damping, LEAST_DAMPING), self.frequency, self.log_step
        inputs = x, starts, memory, *poles, self.write, self.read, self.skip
        if gated := stock_weights((self.gated, nn.Linear)):
            y, memory = diagonal_layer(*inputs, *gated)
            return y, memory
        y, memory = ungated(*inputs)
        return nn.functional.glu(self.gated(y)), memory


def _hippo_frequencies(modes: int) -> Tensor:
    """One of each conjugate pair of eigenvalues of the skew part of the HiPPO-N matrix."""
    index = torch.arange(2 * modes, dtype=torch.float64)
    roots = (2 * index + 1).sqrt()
    skew = (index - index[:, None]).sign() * roots * roots[:, None] / 2
    frequencies: Tensor = torch.linalg.eigvalsh(-1j * skew)
    return frequencies[:modes].float()
