import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

from memenvs.testing import check_env, inspect_env


class Race(ParallelEnv):
    """Each runner leaves the game on reaching the line."""

    def __init__(self):
        self.possible_agents, self.max_cycles = ["hare", "tortoise"], 12

    def observation_space(self, agent):
        return spaces.Discrete(6)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.time = list(self.possible_agents), 0
        self.places = dict.fromkeys(self.agents, 0)
        return dict(self.places), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.time += 1
        for agent, action in actions.items():
            self.places[agent] += int(action)
        home = {agent: self.places[agent] == 5 for agent in actions}
        late = {agent: self.time == self.max_cycles and not home[agent] for agent in actions}
        self.agents = [agent for agent in actions if not home[agent] and not late[agent]]
        seen = {agent: self.places[agent] for agent in actions}
        return seen, {a: float(home[a]) for a in actions}, home, late, {a: {} for a in actions}


class LastRunnerOutside(Race):
    def step(self, actions):
        seen, *rest = super().step(actions)
        return {agent: place + (len(seen) == 1) for agent, place in seen.items()}, *rest


class TimeOutAsTermination(Race):
    def step(self, actions):
        seen, rewards, home, late, infos = super().step(actions)
        return seen, rewards, {a: home[a] or late[a] for a in home}, late, infos


class ReadsGlobal(Race):
    def step(self, actions):
        return super().step({a: m * np.random.randint(2) for a, m in actions.items()})  # noqa: NPY002


def test_a_team_whose_agents_leave_one_by_one_passes():
    check_env(Race, steps=200, skip="hash_seed")


@pytest.mark.parametrize(
    ("make_env", "name"),
    [
        (LastRunnerOutside, "observation_space"),
        (TimeOutAsTermination, "time_limit"),
        (ReadsGlobal, "global_random"),
    ],
)
def test_a_teams_fault_is_found_and_reproduced(make_env, name):
    (finding,) = inspect_env(make_env, only=name, steps=200)
    with pytest.raises(AssertionError, match=name):
        exec(finding.code, {"make_env": make_env})
