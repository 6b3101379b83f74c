"""One hidden bandit recurs for a block of pulls, and is then drawn afresh.

Question:
    Can a memory keep a running count of one arm's wins and losses, so as to stay on a good arm
    through bad luck?

Observation:
    One flag per arm, which marks the arm pulled last. Then "it paid", and "the next pull is the
    first on a new bandit". There is no clock.

Actions:
    Pull one of the arms.

Reward:
    1 if the arm pays, else 0. One arm, drawn evenly for each block, pays with `best_chance` and
    the rest with `other_chance`.

Ending:
    After `blocks` x `pulls` pulls. Score is the share of them that were on the best arm, and half
    or more is a success. The time limit of twice that many steps matters only in the text view.

Notes:
    No player can score 0.99 on these ids, because the best arm shows only through pulls. Even
    with noiseless payoffs, finding it wastes (`arms` - 1) / 2 pulls of a block on average, and
    noise wastes several times that. The solver pulls the arm most likely to be the best.

    The last arm is a notepad, and win-stay-lose-shift uses it with no memory. It stays on an arm
    for 1 / (1 - chance) pulls at a time, so it does well with few arms or clear payoffs. That is
    the memoryless policy here. Gradient ascent on the exact score, over all memoryless policies,
    finds none better on these ids. No ceiling is proved.

    A sum for each arm is not needed. The control `three_bit_counter` counts wins less losses on
    the arm that it is pulling, and moves on when that falls below zero.

    The control `last_8_pulls` reasons as the solver does from those pulls alone, and
    `never_forget` carries its evidence over to the next bandit.

Source:
    Inspired by "Exploitation Is All You Need... for Exploration", arXiv 2508.01287, where a greedy
    agent explores if tasks recur and it has memory. The payoffs, the fixed and announced blocks
    and the score are our choices.
"""

from __future__ import annotations

import math
import re
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from memenvs.engine import (
    LOST,
    PLAYING,
    WON,
    Control,
    Dials,
    Ladder,
    Observation,
    Part,
    State,
    Structure,
    Task,
    Words,
    below,
    chance,
    derived,
    dial,
    rule,
)
from memenvs.engine.setup import Setup
from memenvs.engine.words import counted, normalise
from memenvs.render import style
from memenvs.render.blocks import FOG, Block, Board, Meter, Tile, cards, described
from memenvs.render.scenes import Scene
from memenvs.render.stencil import BRIGHT, Stencil
from memenvs.tasks.common import raised

PAID, NEW_BANDIT = range(2)  # after the flags of the arms


@dataclass(frozen=True)
class BanditDials(Dials):
    arms: int = dial(8, "Arms to choose from.", low=2, high=256)
    pulls: int = dial(200, "Pulls before the bandit is drawn afresh.", low=1, high=100_000)
    blocks: int = dial(2, "Bandits in an episode.", low=1, high=100)
    best_chance: float = dial(0.7, "How often the best arm pays.", low=0.0, high=1.0)
    other_chance: float = dial(0.3, "How often each other arm pays.", low=0.0, high=1.0)

    def check(self) -> None:
        if self.best_chance <= self.other_chance:
            raise ValueError(
                f"best_chance must be above other_chance ({self.other_chance}), "
                f"not {self.best_chance}"
            )

    @derived
    def all_pulls(self) -> int:
        return self.blocks * self.pulls


class Bandit(State):
    best_arm: int
    last_arm: int
    paid: bool
    pulled: int  # in the episode
    pulled_best: int
    pulls_left: int  # in this block


@rule
def draw_bandit(state: Bandit, dials: BanditDials) -> None:
    state.best_arm = below(state, dials.arms)
    state.pulls_left = dials.pulls


@rule
def step(state: Bandit, dials: BanditDials, action: int) -> tuple[float, int]:
    best = action == state.best_arm
    state.last_arm = action
    state.paid = chance(state, dials.best_chance if best else dials.other_chance)
    state.pulled += 1
    state.pulled_best += best
    state.pulls_left -= 1
    reward = 1.0 if state.paid else 0.0
    if state.pulled == dials.all_pulls:
        return reward, WON if 2 * state.pulled_best >= dials.all_pulls else LOST
    if state.pulls_left == 0:
        draw_bandit(state, dials)
    return reward, PLAYING


@rule
def observe(state: Bandit, dials: BanditDials, out: Observation) -> None:
    out[state.last_arm] = state.pulled > 0
    out[dials.arms + PAID] = state.paid
    out[dials.arms + NEW_BANDIT] = state.pulls_left == dials.pulls


@rule
def reveal(state: Bandit, dials: BanditDials, out: Observation) -> None:
    out[state.best_arm] = 1.0
    out[dials.arms] = state.pulls_left / dials.pulls
    out[dials.arms + 1] = state.pulled / dials.all_pulls


@rule
def score(state: Bandit, dials: BanditDials) -> float:
    return state.pulled_best / dials.all_pulls


def _weight(best: float, other: float) -> int:
    """A result's log likelihood ratio, in millionths: sums of integers keep their ties."""
    tiny = 1e-9  # keeps it finite when a chance is 0 or 1
    return round(1e6 * math.log((best + tiny) / (other + tiny)))


class Solver:
    """Greedy Bayesian play: pulls the arm with the most evidence of being the best."""

    def __init__(self, dials: BanditDials, span: int | None = None, forget: bool = True) -> None:
        self.arms = dials.arms
        self.span = span
        self.forget = forget
        self.win = _weight(dials.best_chance, dials.other_chance)
        self.loss = _weight(1 - dials.best_chance, 1 - dials.other_chance)
        self.evidence = [0] * dials.arms
        self.results: deque[tuple[int, int]] = deque()

    def act(self, observation: Observation) -> int:
        arm = raised(observation[: self.arms])
        if arm is None:
            return 0
        if observation[self.arms + NEW_BANDIT] and self.forget:
            self.evidence = [0] * self.arms
            self.results.clear()
        else:
            self._note(arm, self.win if observation[self.arms + PAID] else self.loss)
        # Ties go to the next arm round, so that a short memory still gets to every arm.
        onward = self.evidence[arm + 1 :] + self.evidence[: arm + 1]
        return (arm + 1 + onward.index(max(onward))) % self.arms

    def _note(self, arm: int, weight: int) -> None:
        self.evidence[arm] += weight
        if self.span is not None:
            self.results.append((arm, weight))
            if len(self.results) > self.span:
                old_arm, old_weight = self.results.popleft()
                self.evidence[old_arm] -= old_weight


class Counter:
    """Counts wins less losses on the current arm, up to `most`. Below zero, it tries the next."""

    def __init__(self, dials: BanditDials, most: int = 7) -> None:
        self.arms, self.most = dials.arms, most
        self.credit = 0

    def act(self, observation: Observation) -> int:
        arm = raised(observation[: self.arms])
        if arm is None:
            return 0
        self.credit = min(self.most, self.credit + (1 if observation[self.arms + PAID] else -1))
        if self.credit >= 0 and not observation[self.arms + NEW_BANDIT]:
            return arm
        self.credit = 0
        return (arm + 1) % self.arms


def memoryless(observation: Observation, dials: BanditDials, random: np.random.Generator) -> int:
    """Stays after a win, and goes on to the next arm after a loss."""
    arm = raised(observation[: dials.arms])
    if arm is None:
        return 0
    return arm if observation[dials.arms + PAID] else (arm + 1) % dials.arms


class BanditWords(Words[BanditDials]):
    def instructions(self) -> str:
        dials = self.dials
        return (
            f"A machine has {dials.arms} arms, numbered from 1. One of them pays with chance "
            f"{dials.best_chance:g} and each of the others with chance {dials.other_chance:g}. You "
            f"play {counted(dials.blocks, 'machine')} for {counted(dials.pulls, 'pull')} each. "
            "Every new machine has its best arm drawn afresh. Pull the best arm as often as you "
            f"can. Commands: pull 1 to pull {dials.arms}."
        )

    def describe(self, observation: Observation) -> str:
        arms = self.dials.arms
        sentences = []
        if (arm := raised(observation[:arms])) is not None:
            result = "paid out" if observation[arms + PAID] else "paid nothing"
            sentences.append(f"Arm {arm + 1} {result}.")
        if observation[arms + NEW_BANDIT]:
            sentences.append("A new machine stands before you.")
        return " ".join(sentences)

    def read(self, text: str) -> Observation:
        arms = self.dials.arms
        observation = np.zeros(arms + 2, np.float32)
        if pull := re.search(r"Arm (\d+) paid (out)?", text):
            observation[int(pull[1]) - 1] = 1
            observation[arms + PAID] = bool(pull[2])
        observation[arms + NEW_BANDIT] = "A new machine" in text
        return observation

    def parse(self, text: str, observation: Observation) -> int | str:
        pull = re.fullmatch(r"(?:pull )?(?:arm )?([0-9]{1,3})", normalise(text))
        if pull and 1 <= int(pull[1]) <= self.dials.arms:
            return int(pull[1]) - 1
        return f"That is not a command. Type one of 'pull 1' to 'pull {self.dials.arms}'."


# The picture. The last pull, beside each arm's chance of paying.
def _arms(tiles: list[Tile], title: str) -> Board:
    numbered = [tile._replace(caption=f"arm {arm}") for arm, tile in enumerate(tiles, start=1)]
    return cards(numbered, title, side=80, across=max(4, math.isqrt(2 * len(tiles))))


def _chance(chance: float, colour: style.Colour) -> Tile:
    return Tile(colour=colour, label=f"{chance:.0%}", level=chance)


def seen(setup: Setup, observation: Observation) -> list[Block]:
    arms = setup.dials.arms
    tiles = [FOG] * arms
    if (last := raised(observation[:arms])) is not None:
        shape, colour = ("tick", style.GREEN) if observation[arms + PAID] else ("wrong", style.RED)
        tiles[last] = Tile(shape, colour, marked=True)
    return [_arms(tiles, "The last pull"), described(setup, observation)]


def truth(setup: Setup, state: Any) -> list[Block]:
    dials = setup.dials
    tiles = [_chance(dials.other_chance, style.HAZE)] * dials.arms
    tiles[state.best_arm] = _chance(dials.best_chance, style.ORANGE)
    tiles[state.last_arm] = tiles[state.last_arm]._replace(marked=state.pulled > 0)
    return [
        _arms(tiles, f"Each arm's chance, for {counted(state.pulls_left, 'more pull')}"),
        Meter("Pulls on the best arm", state.pulled_best, state.pulled),
    ]


def stencil(setup: Setup) -> Stencil:
    sheet, arms = Stencil(), setup.dials.arms
    sheet.lamps(0, arms, style.SERIES, side=9 if arms <= 12 else 4)
    top = sheet.bottom + 1
    sheet.flag(arms + PAID, (top, 0, 12, 12), style.YELLOW, "disc")
    sheet.flag(arms + NEW_BANDIT, (top, 18, 12, 12), BRIGHT, "star")
    return sheet


TASK = Task(
    name="RepeatingBandit",
    family="recall",
    kind="evidence",
    doc=__doc__,
    dials=BanditDials,
    presets={
        "Easy": {"pulls": 50, "best_chance": 0.8, "other_chance": 0.2},
        "Hard": {"arms": 24, "pulls": 500, "best_chance": 0.65, "other_chance": 0.35},
    },
    ladder=Ladder(
        "best_chance, other_chance, pulls",
        [
            *((0.8, 0.0, 40), (0.8, 0.1, 55), (0.8, 0.2, 75), (0.75, 0.25, 120), (0.7, 0.3, 200)),
            *((0.66, 0.34, 280), (0.63, 0.37, 420), (0.6, 0.4, 700), (0.58, 0.42, 1000)),
            *((0.57, 0.43, 1300), (0.56, 0.44, 1800), (0.55, 0.45, 2600)),
        ],
        mark=0.64,
    ),
    state=Bandit,
    actions=lambda dials: [f"pull {arm + 1}" for arm in range(dials.arms)],
    observation_parts=lambda dials: [
        Part("last_arm", dials.arms, "The arm pulled last, one-hot"),
        Part("paid", 1, "1 if it paid"),
        Part("new_bandit", 1, "1 if the next pull is the first on a new bandit"),
    ],
    hidden_parts=lambda dials: [
        Part("best_arm", dials.arms, "The best arm, one-hot"),
        Part("pulls_left", 1, "The share of this block that is left"),
        Part("progress", 1, "The share of all pulls that are made"),
    ],
    structure=lambda dials, parts: Structure(
        objects={"arm": parts["last_arm"]},
        actions=[("pull", {"arm": arm}) for arm in range(dials.arms)],
        hidden={"best_arm": "arm"},
    ),
    time_limit=lambda dials: 2 * dials.all_pulls,
    max_return=lambda dials: dials.all_pulls,
    reset=draw_bandit,
    step=step,
    observe=observe,
    reveal=reveal,
    score=score,
    solver=Solver,
    memoryless=memoryless,
    controls={
        "three_bit_counter": Control(Counter, "one count, from 0 to 7"),
        "five_bit_counter": Control(lambda dials: Counter(dials, 31), "one count, from 0 to 31"),
        "last_8_pulls": Control(lambda dials: Solver(dials, span=8), "the last eight pulls"),
        "never_forget": Control(
            lambda dials: Solver(dials, forget=False),
            "a sum for each arm, kept from one bandit to the next",
        ),
    },
    words=BanditWords,
    scene=Scene(seen, truth, stencil),
)
