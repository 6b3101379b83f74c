"""MemoryChain with one planted fault that playing its array view does not show."""

import dataclasses

from memenvs.engine import rule
from memenvs.engine.env import TaskEnv
from memenvs.tasks.recall import memory_chain
from tests.testing import faulty


def chain_with(name, **parts):
    def make_env():
        env = TaskEnv("memenvs/MemoryChain-v0", length=2)
        env.setup.task = dataclasses.replace(memory_chain.TASK, **parts)
        return env

    make_env.__name__ = name
    return make_env


@rule
def write_past_the_end(state, dials, out):
    out[dials.bits + state.position] = 0


@rule
def pass_the_bounds(state, dials, out):
    out[0] = state.position


@rule
def read_past_the_end(state, dials):
    return 0.0 * state.cue[dials.bits]


class SwappedCues(memory_chain.ChainWords):
    def read(self, text):
        return super().read(text) * (-1, 1)


class Unprintable(memory_chain.ChainWords):
    def describe(self, observation):
        return super().describe(observation).replace("passes.", "passes\u2026")


class WrongCommand(memory_chain.ChainWords):
    def command(self, action, observation):
        return "wait"


RevealOverflows = chain_with("RevealOverflows", reveal=write_past_the_end)
RevealTooLarge = chain_with("RevealTooLarge", reveal=pass_the_bounds)
ScoreReadsTooFar = chain_with("ScoreReadsTooFar", score=read_past_the_end)
ReadSwapsCues = chain_with("ReadSwapsCues", words=SwappedCues)
TextOutsideItsSpace = chain_with("TextOutsideItsSpace", words=Unprintable)
CommandForAnotherAction = chain_with("CommandForAnotherAction", words=WrongCommand)


def OneFlag():
    return faulty.OneFlag(TaskEnv("memenvs/MemoryChain-v0", length=2))
