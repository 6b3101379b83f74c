"""A sound little environment, and one planted fault of each kind."""

import random
from typing import ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode


class Walk(gym.Env):
    """See a cue, walk `length` steps with action 0, then answer 1 or 2. Other moves only wait."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 4}

    def __init__(self, length=4, max_steps=40, render_mode=None):
        self.length, self.max_steps, self.render_mode = length, max_steps, render_mode
        self.observation_space = spaces.Box(0, max(2, length), (3,), np.float32)
        self.action_space = spaces.Discrete(3)
        self.episodes = 0

    def draw(self):
        return int(self.np_random.integers(1, 3))

    def observe(self):
        cue = self.cue * (self.position == 0)
        return np.array([self.position, cue, self.np_random.random()], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episodes += 1
        self.position, self.time, self.cue = 0, 0, self.draw()
        return self.observe(), {"progress": 0.0}

    def step(self, action):
        self.time += 1
        over = self.position == self.length
        reward = float(over and action == self.cue)
        self.position += int(action == 0 and not over)
        info = {"progress": self.position / self.length}
        return self.observe(), reward, *self.flags(over, self.time >= self.max_steps), info

    def flags(self, over, late):
        return over, late and not over

    def render(self):
        return np.full((4, 4, 3), 1 + self.time % 200, np.uint8)


class Solver:
    def reset(self):
        self.cue = 1

    def act(self, observation):
        self.cue = int(observation[1]) or self.cue
        return self.cue if observation[0] == 4 else 0


class CrashesLate(Walk):
    def __init__(self):
        super().__init__(length=10_000, max_steps=10_000)

    def observe(self):
        return super().observe() + 0 // (self.time - 400)


class CrashesOnARareSeed(Walk):
    def draw(self):
        return [1, 2][int(self.np_random.random() * 2.06)]


class CrashesWhenClosedTwice(Walk):
    def close(self):
        del self.length


class NanReward(Walk):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, np.nan if reward else 0.0, *rest


class LastObservationOutside(Walk):
    def step(self, action):
        observation, reward, terminated, *rest = super().step(action)
        return observation + 9 * terminated, reward, terminated, *rest


class WrongDtypeInALaterEpisode(Walk):
    def observe(self):
        return super().observe().astype(np.float16 if self.episodes == 25 else np.float32)


class SpaceIgnoresDial(Walk):
    def __init__(self, length=4):
        super().__init__(length)
        self.observation_space = spaces.Box(0, 4, (3,), np.float32)


class ActionSpaceOneShort(Walk):
    def __init__(self):
        super().__init__()
        self.action_space = spaces.Discrete(2)


class ResetBuildsItsOwn(Walk):
    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Tuple([self.observation_space])

    def observe(self):
        return (super().observe(),) if self.time else [super().observe()]


class InfoChangesType(Walk):
    def step(self, action):
        *rest, info = super().step(action)
        return *rest, {"progress": info["progress"] or 0}


class Farmable(Walk):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + 0.25 * (action == 2 and self.position == 0), *rest


class Unseeded(Walk):
    def draw(self):
        return int(np.random.default_rng().integers(1, 3))


class ReadsGlobal(Walk):
    def draw(self):
        return random.choice([1, 2])


class ReseedsGlobal(Walk):
    def reset(self, *, seed=None, options=None):
        np.random.seed(0)  # noqa: NPY002
        return super().reset(seed=seed)


class Leftover(Walk):
    won = False

    def step(self, action):
        result = super().step(action)
        self.won |= result[1] > 0
        return result

    def draw(self):
        return 1 if self.won else super().draw()


class ReusedBuffer(Walk):
    def __init__(self):
        super().__init__()
        self.buffer = np.zeros(3, np.float32)

    def observe(self):
        self.buffer[:] = super().observe()
        return self.buffer


class ExposedState(Walk):
    def reset(self, *, seed=None, options=None):
        observation, info = super().reset(seed=seed)
        self.goal = np.array([self.cue])
        return observation, info | {"goal": self.goal}

    def step(self, action):
        self.cue = int(self.goal[0])
        return super().step(action)


class SharedByAll(Walk):
    shared: ClassVar = {}
    cue = property(lambda self: self.shared["cue"], lambda self, cue: self.shared.update(cue=cue))


class CopyLosesTheGame(Walk):
    def __deepcopy__(self, memo):
        twin = CopyLosesTheGame()
        twin.reset(seed=self.np_random_seed)
        return twin


class PickleLosesTheClock(Walk):
    def __init__(self):
        super().__init__(max_steps=12)

    def __getstate__(self):
        return vars(self) | {"time": 0}


class UnpicklableAfterRendering(Walk):
    def __init__(self):
        super().__init__(render_mode="rgb_array")

    def render(self):
        self.brush = lambda: None
        return super().render()


class SetOrder(Walk):
    def draw(self):
        colours = list({f"colour {number}" for number in range(50)})
        return 1 + int(colours[self.np_random.integers(50)][-1]) % 2


class Drawn(Walk):
    def __init__(self):
        super().__init__(render_mode="rgb_array")


class BlackFrames(Drawn):
    def render(self):
        return 0 * super().render()


class FrozenFrames(Drawn):
    def render(self):
        return np.full((4, 4, 3), 7, np.uint8)


class NeedsDisplay(Drawn):
    def render(self):
        raise RuntimeError("cannot connect to the X server")


class RenderingDraws(Drawn):
    def render(self):
        self.np_random.random()
        return super().render()


class TimeOutAsTermination(Walk):
    def flags(self, over, late):
        return over or late, False


class LastStepWinAsTruncation(Walk):
    def flags(self, over, late):
        return over and not late, late


class HardCodedTimeOut(Walk):
    def __init__(self):
        super().__init__(length=8, max_steps=20.0)  # no setting that the checker can turn

    def flags(self, over, late):
        return over or late, False


class PlainText(Walk):
    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Text(5)

    def observe(self):
        return f"at{self.position}"


class DeadDial(Walk):
    def __init__(self, noise=0.0):
        super().__init__()
        self.noise = int(noise)


class SometimesUnwinnable(Walk):
    def step(self, action):
        return super().step(0 if self.np_random_seed % 37 == 36 else action)


class CueStaysInSight(Walk):
    def observe(self):
        return np.array([self.position, self.cue, 0], np.float32)


class CueInInfo(Walk):
    def step(self, action):
        *rest, info = super().step(action)
        return *rest, info | {"goal": self.cue}


class ChangedRules(Walk):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward - 0.01, *rest


class FalseTransitions(gym.vector.SyncVectorEnv):
    def __init__(self, num_envs):
        super().__init__([Walk] * num_envs, autoreset_mode=AutoresetMode.NEXT_STEP)
        self.rewards = np.zeros(num_envs)

    def step(self, actions):
        stale = self.rewards * self._autoreset_envs
        observations, self.rewards, *rest = super().step(actions)
        return observations, self.rewards + stale, *rest


def with_false_transitions():
    if "planted/Walk-v0" not in gym.registry:
        gym.register("planted/Walk-v0", Walk, vector_entry_point=FalseTransitions)
    return gym.make("planted/Walk-v0")


class NoOptions(Walk):
    def reset(self, *, seed=None):
        return super().reset(seed=seed)


class FarmableBehindALock(gym.Env):
    """Eight right turns open a till. A wrong one ends the episode, so chance never gets there."""

    observation_space, action_space = gym.spaces.Discrete(9), gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turns = 0
        return 0, {}

    def step(self, action):
        if self.turns == 8:
            return 8, float(action == 3), action == 0, False, {}
        right = action == (2, 0, 3, 1, 1, 2, 0, 1)[self.turns]
        self.turns += int(right)
        return self.turns, 0.0, not right, False, {}


class OneFlag(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        return observation, reward, terminated or truncated, False, info


def one_flag_over_a_time_limit():
    return OneFlag(gym.make("MountainCar-v0"))
