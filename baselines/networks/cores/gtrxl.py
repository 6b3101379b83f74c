"""The Gated Transformer-XL: relative positions, and GRU-like gates in place of residual sums.

From Parisotto et al., "Stabilizing Transformers for Reinforcement Learning" (2019).
Transformer-XL caches each layer's inputs without gradients, so a reward cannot teach the network
how to encode an earlier cue. Here gradients flow through the whole rollout.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from memenvs.baselines.networks.cores.attention import Attention, sinusoids
from memenvs.baselines.networks.cores.base import feed_forward, repeated, tanh
from memenvs.baselines.networks.cores.window import View, WindowCore, narrow_width
from memenvs.baselines.networks.kernels.dense import Linear, normalise
from memenvs.support.checks import checked_number


class GTrXL(WindowCore):
    """Gates are large, so `width` is 5/8 of `hidden_size` unless given.

    A greater `gate_bias` starts each layer closer to the identity.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        *,
        window: int = 64,
        layers: int = 1,
        heads: int = 2,
        sink: bool = False,
        width: int | None = None,
        gate_bias: float = 2.0,
    ) -> None:
        width = narrow_width(hidden_size, 5 / 8, heads) if width is None else width
        super().__init__(input_size, hidden_size, width, window)
        gate_bias = checked_number("gate_bias", gate_bias, -20, 20)
        self.layers = repeated(lambda: _Layer(width, window, heads, sink, gate_bias), layers)

    def strip(self) -> None:
        """The mixer is the attention with its gate."""
        super().strip()
        del self.layers[0].output_gate


class _Layer(nn.Module):
    codes: Tensor

    def __init__(self, width: int, window: int, heads: int, sink: bool, gate_bias: float) -> None:
        super().__init__()
        self.attention = Attention(width, heads, sink)
        self.position = Linear(width, width, bias=False)
        # The bias of the queries is the paper's u, and this is its v - u.
        self.position_bias = nn.Parameter(torch.zeros(heads, 1, width // heads))
        self.register_buffer("codes", sinusoids(window + 1, width), persistent=False)
        self.feed_forward = feed_forward(width, width)
        self.attention_gate = _Gate(width, gate_bias)
        self.output_gate = _Gate(width, gate_bias)

    def forward(self, x: Tensor, inputs: Tensor, context: Tensor, view: View) -> Tensor:
        relative = self.position_bias, self.position(self.codes)
        read = self.attention(
            inputs, context, view.reach, x.new_zeros(self.attention.heads), relative
        )
        x = self.attention_gate(x, read.relu())
        if self.feed_forward is not None:
            x = self.output_gate(x, self.feed_forward(normalise(x)).relu())
        return x  # type: ignore[no-any-return]


class _Gate(nn.Module):
    def __init__(self, width: int, bias: float) -> None:
        super().__init__()
        self.reset = Linear(2 * width, width, bias=False)
        self.update = Linear(2 * width, width)
        self.candidate = Linear(2 * width, width, bias=False)
        for linear in (self.reset, self.update, self.candidate):
            for half in linear.weight.detach().chunk(2, 1):
                nn.init.xavier_uniform_(half)
        nn.init.constant_(self.update.bias, -bias)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        both = torch.cat([x, y], -1)
        candidate = tanh(self.candidate(torch.cat([torch.sigmoid(self.reset(both)) * x, y], -1)))
        return torch.addcmul(x, torch.sigmoid(self.update(both)), candidate - x)
