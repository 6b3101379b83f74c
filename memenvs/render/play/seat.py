"""A person's place in a game, and the scores that theirs is shown beside."""

from __future__ import annotations

import statistics

from memenvs.engine import Observation
from memenvs.engine.manual import sections
from memenvs.engine.seeds import episode_seeds
from memenvs.engine.setup import Setup
from memenvs.render.game import Game, action_words, reference_players

RIVALS = ("memoryless", "solver")
MOST_EPISODES = 100  # behind a rival's mean score
MOST_MOVES = 15_000  # after which no more of those are begun


class Seat:
    """The person is one agent, and the solver plays any others."""

    def __init__(self, setup: Setup, seed: int, agent: int = 0) -> None:
        self._others = dict(enumerate(reference_players(setup, "solver", seed)))
        if agent not in self._others:
            raise ValueError(f"--agent must be from 0 to {len(self._others) - 1}, not {agent}")
        del self._others[agent]
        self.setup, self.agent = setup, agent
        self.game = Game(setup, seed)

    @property
    def observation(self) -> Observation:
        observation: Observation = self.game.observations[self.agent]
        return observation

    def commands(self) -> dict[int, str]:
        """The actions that the mask allows now, in words."""
        useful = self.setup.masks(self.observation).nonzero()[0].tolist()
        return {action: action_words(self.setup, action, self.observation) for action in useful}

    def rules(self) -> str:
        if self.setup.task.words is None:
            return " ".join(sections(self.setup.task)["Summary"].split())
        return self.setup.words.instructions()

    def move(self, action: int) -> None:
        self.game.step(
            [
                self._others[agent].act(own) if agent in self._others else action
                for agent, own in enumerate(self.game.observations)
            ]
        )


def scoreboard(setup: Setup, seed: int, score: float, agent: int = 0) -> list[list[str]]:
    """A header and rows: the person's score, and those of the rivals in the same seat."""
    rows = [["player", "this episode", "mean (episodes)"], ["you", f"{score:.2f}", ""]]
    for name in RIVALS:
        scores, moves = [], 0
        for other_seed in episode_seeds(MOST_EPISODES):
            other_score, length = _play(setup, other_seed, name, agent)
            scores.append(other_score)
            if (moves := moves + length) >= MOST_MOVES:
                break
        mean = f"{statistics.fmean(scores):.2f} ({len(scores)})"
        rows.append([name, f"{_play(setup, seed, name, agent)[0]:.2f}", mean])
    return rows


def _play(setup: Setup, seed: int, name: str, agent: int) -> tuple[float, int]:
    game, players, moves = Game(setup, seed), reference_players(setup, "solver", seed), 0
    players[agent] = reference_players(setup, name, seed)[agent]
    while game.score is None:
        game.step(game.choices(players))
        moves += len(players)
    return game.score, moves
