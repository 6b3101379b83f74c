"""A pre-norm transformer whose only sense of time is a linear recency bias (ALiBi).

From Vaswani et al., "Attention Is All You Need" (2017), with the bias of Press et al., "Train
Short, Test Long" (2021).
"""

from __future__ import annotations

from torch import Tensor, nn

from memenvs.baselines.networks.cores.attention import Attention, recency_slopes
from memenvs.baselines.networks.cores.base import fed, feed_forward, repeated
from memenvs.baselines.networks.cores.window import View, WindowCore


class Transformer(WindowCore):
    """Causal attention over the last `window` steps of the episode."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        *,
        window: int = 64,
        layers: int = 1,
        heads: int = 4,
        sink: bool = False,
    ) -> None:
        super().__init__(input_size, hidden_size, hidden_size, window)
        self.layers = repeated(lambda: _Layer(hidden_size, heads, sink), layers)


class _Layer(nn.Module):
    slopes: Tensor

    def __init__(self, width: int, heads: int, sink: bool) -> None:
        super().__init__()
        self.attention = Attention(width, heads, sink)
        self.feed_forward = feed_forward(width, 2 * width)
        self.register_buffer("slopes", recency_slopes(heads), persistent=False)

    def forward(self, x: Tensor, inputs: Tensor, context: Tensor, view: View) -> Tensor:
        read: Tensor = self.attention(inputs, context, view.reach, self.slopes)
        return read if self.feed_forward is None else fed(x + read, self.feed_forward)
