"""An LSTM that runs a whole rollout in one call, however many episodes start in it."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.base import Core, State
from memenvs.baselines.networks.kernels import lstm as kernels
from memenvs.baselines.networks.kernels.fused import Fused, is_eager

SATURATED = 1e9  # the sigmoid of this is exactly 1, and of its negative exactly 0


class LSTM(Core):
    """One layer. The state is the output and the cell.

    Hochreiter and Schmidhuber (1997), "Long Short-Term Memory", with the forget gate of Gers,
    Schmidhuber and Cummins (2000), "Learning to Forget".
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size)
        self.input_weight = nn.Parameter(torch.empty(4 * hidden_size, input_size))
        self.hidden_weight = nn.Parameter(torch.empty(4 * hidden_size, hidden_size))
        self.bias = nn.Parameter(torch.zeros(4 * hidden_size))
        for weight in (self.input_weight, self.hidden_weight):
            for gate in weight.detach().chunk(4):  # input, forget, candidate, output
                nn.init.orthogonal_(gate)
        self.bias.detach()[hidden_size : 2 * hidden_size] = 1.0  # remember at first

    def initial_state(self, batch: int) -> State:
        return self._zeros(batch, self.hidden_size), self._zeros(batch, self.hidden_size)

    def forward(self, x: Tensor, state: State, starts: Tensor) -> tuple[Tensor, State]:
        y, cell = lstm(x, starts, *state, *self.kernel_weights())
        return y, (y[-1], cell)

    def kernel_weights(self) -> tuple[Tensor, ...]:
        """The weights, as `lstm` takes them."""
        return self.input_weight, self.hidden_weight, self.bias


def _plain(*inputs: Tensor) -> tuple[Tensor, Tensor]:
    """PyTorch's kernel cannot be told to reset, so the gates are made to do it.

    Before each episode start we insert a step whose extra input shuts the input and forget gates,
    which leaves the cell and the output at exactly zero. Rows with fewer starts are padded with
    steps that hold the cell as it is.
    """
    x, starts, hidden, cell, input_weight, hidden_weight, bias = inputs
    if not is_eager():
        return _unrolled(*inputs)
    keep = (~starts[0]).unsqueeze(1).to(x.dtype)
    hidden, cell = hidden * keep, cell * keep
    if len(x) == 1:  # the kernel for one step reads the weights where they lie, on any device
        hidden, cell = torch.lstm_cell(
            x[0], (hidden, cell), input_weight, hidden_weight, bias, torch.zeros_like(bias)
        )
        return hidden[None], cell
    if not starts[1:].any():
        return _sequence(x, hidden, cell, input_weight, hidden_weight, bias)

    time, batch = starts.shape
    later_starts = starts.long()
    later_starts[0] = 0
    steps = torch.arange(time, device=x.device)[:, None] + later_starts.cumsum(0)
    length = int(steps[-1].max()) + 1
    places = (steps * batch + torch.arange(batch, device=x.device)).flatten()

    finished = torch.arange(length, device=x.device)[:, None] > steps[-1]
    flags = torch.stack([~finished, finished], -1).flatten(0, 1).to(x.dtype)
    flags.index_fill_(0, places, 0)
    spread = x.new_zeros(length * batch, x.shape[2]).index_copy_(0, places, x.flatten(0, 1))
    padded = torch.cat([spread, flags], 1).view(length, batch, -1)

    controls = bias.new_zeros(4, len(bias) // 4, 2)  # weights of the inputs "reset" and "hold"
    controls[:2] = -SATURATED
    controls[1, :, 1] = SATURATED
    input_weight = torch.cat([input_weight, controls.flatten(0, 1)], 1)
    y, cell = _sequence(padded, hidden, cell, input_weight, hidden_weight, bias)
    return y.flatten(0, 1).index_select(0, places).view(time, batch, -1), cell


def _unrolled(*inputs: Tensor) -> tuple[Tensor, Tensor]:
    x, starts, hidden, cell, input_weight, hidden_weight, bias = inputs
    outputs = []
    for mapped, keep in zip(x @ input_weight.T + bias, ~starts[..., None], strict=True):
        write, forget, candidate, show = (mapped + (hidden * keep) @ hidden_weight.T).chunk(4, -1)
        cell = forget.sigmoid() * cell * keep + write.sigmoid() * candidate.tanh()
        outputs.append(hidden := show.sigmoid() * cell.tanh())
    return torch.stack(outputs), cell


def _sequence(x: Tensor, hidden: Tensor, cell: Tensor, *weights: Tensor) -> tuple[Tensor, Tensor]:
    # cuDNN uses weights in place only if they fill one buffer in this order, second bias included.
    parts = [*weights, torch.zeros_like(weights[-1])]
    pieces = torch.cat([part.flatten() for part in parts]).split([part.numel() for part in parts])
    views = [piece.view_as(part) for piece, part in zip(pieces, parts, strict=True)]
    training = torch.is_grad_enabled()
    y, _, cell = torch.lstm(
        x, (hidden[None], cell[None]), views, True, 1, 0.0, training, False, False
    )
    return y, cell[0]


lstm = Fused(_plain, kernels.fits, kernels.forward, kernels.backward)
