"""Fast and Forgetful Memory: traces that fade at learned rates and turn at learned periods.

S[t][j, k] = exp(-rate[j] + i frequency[k]) S[t - 1][j, k] + input[t][j]

From Morad et al., "Reinforcement Learning with Fast and Forgetful Memory" (2023).
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from memenvs.baselines.networks.cores.base import Core, State, bounded, checked_size
from memenvs.baselines.networks.kernels.dense import Linear, normalise
from memenvs.baselines.networks.kernels.scan import as_complex, as_real, scan
from memenvs.baselines.networks.tensors import widened

FASTEST_RATE = 0.683


class FFM(Core):
    """The state is `traces` x `contexts` complex numbers.

    At first the slowest trace falls to 1% in `horizon` steps, which is also the longest period.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        *,
        traces: int = 32,
        contexts: int = 4,
        horizon: int = 1024,
    ) -> None:
        super().__init__(input_size, hidden_size)
        checked_size("traces", traces, 1024)
        checked_size("contexts", contexts, 64)
        checked_size("horizon", horizon, 10**6)
        self.rate = nn.Parameter(
            torch.linspace(FASTEST_RATE - 0.01, math.log(100) / horizon, traces)
        )
        self.frequency = nn.Parameter(2 * math.pi / torch.linspace(1, horizon, contexts))
        self.write = Linear(input_size, 2 * traces)
        self.read = Linear(2 * traces * contexts, hidden_size)
        self.gate = Linear(input_size, hidden_size)
        self.skip = Linear(input_size, hidden_size)

    def initial_state(self, batch: int) -> State:
        return (self._zeros(batch, self.read.in_features),)

    def forward(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        size = torch.exp(-bounded(self.rate, 1e-8, FASTEST_RATE))
        decay = torch.polar(widened(size), widened(self.frequency)[:, None]).flatten()
        drive = functional.glu(self.write(x)).to(decay.dtype).repeat(1, 1, len(self.frequency))
        states = as_real(scan(decay, drive, as_complex(state[0]), starts)).to(state[0].dtype)
        skip, gate = self.skip(x), torch.sigmoid(self.gate(x))
        return torch.addcmul(skip, gate, normalise(self.read(states)) - skip), (states[-1],)
