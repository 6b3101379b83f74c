import torch
from torch import nn


class MyCore(nn.Module):
    def __init__(self, input_size, hidden_size, bias=2.0):
        super().__init__()
        self.hidden_size, self.bias = hidden_size, bias
        self.linear = nn.Linear(input_size, 2 * hidden_size)

    def initial_state(self, batch):
        return (torch.zeros(batch, self.hidden_size),)

    def forward(self, x, state, starts):
        (memory,) = state
        gates, values = self.linear(x).chunk(2, -1)
        outputs = []
        for keep, value, start in zip(torch.sigmoid(gates + self.bias), values, starts):
            memory = memory * ~start[:, None]  # a new episode forgets the last
            memory = keep * memory + (1 - keep) * value
            outputs.append(memory)
        return torch.stack(outputs), (memory,)
