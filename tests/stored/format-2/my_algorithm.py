import numpy as np
import torch

from memenvs.baselines import Algorithm


class Keeper(Algorithm):
    def setup(self):
        self.head = torch.nn.Linear(1, 1)
        self.head_optimizer = torch.optim.Adam(self.head.parameters(), lr=0.5)
        self.total, self.counts, self.notes = torch.zeros(2), np.zeros(2), {"rounds": [0]}

    def iterate(self):
        rollout = self.collect()
        now = self.policy.evaluate(rollout)
        self.head_optimizer.zero_grad()
        values = self.head(now.values[..., None])[..., 0]
        self.descend((values - rollout.returns).square().mean() - now.entropy.mean())
        self.head_optimizer.step()
        self.total += 1
        self.counts += 2
        self.notes["rounds"].append(self.rounds + 1)
