"""Shared by the tests of the text games."""

import copy

import gymnasium as gym

import memenvs
from tests.contract.support import plain

HUNT, CLEANING, COOKING = GAMES = [
    f"memenvs/{name}-v0" for name in ("TreasureHunt", "Cleaning", "Cooking")
]


class Game:
    """One episode in the text view."""

    def __init__(self, env_id, seed=0, **dials):
        self.env = gym.make(env_id, **dials).unwrapped
        self.dials = self.env.dials
        self.restart(seed)

    def restart(self, seed):
        self.text, self.info = self.env.reset(seed=seed)
        self.reward = 0.0
        return self

    @property
    def state(self):
        return self.env.batch.state()

    @property
    def over(self):
        return "score" in self.info

    @property
    def commands(self):
        return self.info["admissible_commands"]

    def type(self, *commands):
        """Returns the first line of the last answer."""
        for command in commands:
            self.text, self.reward, _, _, self.info = self.env.step(command)
        return self.text.partition("\n")[0]

    def solve(self, until=lambda command: False):
        """The solver plays from the words alone. It stops short of a command that `until` wants."""
        agent = memenvs.solver(self.env.setup.id, **self.env.setup.dial_values)
        while not self.over:
            command = agent.act(self.text)
            if until(command):
                return command
            self.type(command)
        return None

    def follow(self, script):
        """Each step is a command, its reward and the first line of the answer."""
        for command, reward, answer in script:
            assert (self.type(command), self.reward) == (answer, reward), command

    def assert_hidden(self, change, commands):
        """Changing the state shows in no answer to these commands, and in no `info`."""
        twin = copy.deepcopy(self.env)
        change(twin.batch.state())
        assert plain(twin.batch.memory) != plain(self.env.batch.memory)
        for command in commands:
            assert plain(self.env.step(command)) == plain(twin.step(command)), command
