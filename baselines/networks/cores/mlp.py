"""The control: a feed-forward network with no memory. It follows no paper."""

from __future__ import annotations

from torch import Tensor, nn

from memenvs.baselines.networks.cores.base import Core, State
from memenvs.baselines.networks.kernels.dense import Linear


class MLP(Core):
    """One wide hidden layer, which gives it about as many parameters as the LSTM."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size)
        self.layers = nn.Sequential(
            Linear(input_size, 4 * hidden_size),
            nn.ReLU(inplace=True),
            Linear(4 * hidden_size, hidden_size),
            nn.ReLU(),
        )

    def initial_state(self, batch: int) -> State:
        return ()

    def forward(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        return self.layers(x.flatten(0, 1)).unflatten(0, x.shape[:2]), ()
