"""Imitation: gather whole episodes with a teacher's actions, and make those actions likelier."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from memenvs.baselines.algorithms.base import Algorithm
from memenvs.baselines.algorithms.hidden_loss import HiddenLoss
from memenvs.baselines.algorithms.lessons import (
    Dataset,
    Lessons,
    check_size,
    dataset_digest,
    open_dataset,
)
from memenvs.baselines.config.folder import Spaces
from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.config.settings import ImitationSettings
from memenvs.baselines.networks.policy import MemoryPolicy
from memenvs.baselines.networks.tensors import as_array
from memenvs.baselines.vector.vec_env import TaskVecEnv
from memenvs.engine.questions import NOT_ASKED, Questions, asks_ahead
from memenvs.engine.seeds import TRAINING_LIMIT
from memenvs.engine.state import Array
from memenvs.registry import is_task
from memenvs.support.checks import suggestion
from memenvs.support.guard import FILE


class _Round(NamedTuple):
    lessons: Lessons
    questions: Questions | None = None
    logits: Array | None = None  # the learner's, from just before it studied each episode


class Imitation(Algorithm):
    """The teacher is a dataset if one is given, else the task's `answer` rule, else its solver.

    On a mix of dials, every round has some of each variant. Those with a longer time limit get
    fewer episodes, so that all take about the same number of steps.
    """

    Settings = ImitationSettings
    settings: ImitationSettings

    def setup(self) -> None:
        env, name, teacher = self.envs[0], self.settings.dataset, self.settings.teacher
        self.updates = 0
        self._tasks = [one for one in self.envs if isinstance(one, TaskVecEnv)]
        self._dataset = self._hidden = None
        if name is not None:
            if self.settings.hidden_coef or teacher != "solver" or self.config.stages:
                raise ValueError("a dataset leaves no room for hidden_coef, teacher or curriculum")
            spaces = Spaces(env.observation_space, env.action_space)
            view = self._tasks[0].view if self._tasks else None
            self._dataset = Dataset(name, self.policy, spaces, view, bool(self.config.masks))
        elif not self._tasks:
            raise ValueError(f"{self.config.id} has no solver to imitate; give a --dataset")
        row_bytes = self.policy.packer.size * self.policy.packer.dtype.itemsize
        if name is None:
            if teacher not in (teachers := ["solver", *self._tasks[0].setup.task.controls]):
                hint = suggestion(teacher, teachers) or f"; choose from {', '.join(teachers)}"
                raise ValueError(f"{self.config.id} has no teacher {teacher!r:.80}{hint}")
            if self.settings.hidden_coef:
                self._hidden = loss = HiddenLoss(env, self.policy, self.settings)
                self.readout, self.readout_optimizer = loss.readout, loss.optimizer
                self._readers = [loss.reader(task) for task in self._tasks]
                row_bytes += 4 * sum(loss.sizes)
            limits, mixed = [t.setup.time_limit for t in self._tasks], self.variants
            steps = env.num_envs * max([mixed * min(limits[:mixed]), *limits[mixed:]])
            check_size(steps * row_bytes, "lower n_envs")

    def iterate(self) -> dict[str, float]:
        settings = self.settings
        self.policy.eval()
        if self._dataset is not None:
            gathered = [_Round(self._dataset.sample(settings.n_envs, self.random))]
        else:
            gathered = [self._gather(index) for index in self.due]
        self.steps += sum(int(part.lessons.lengths.sum()) for part in gathered)
        groups = [
            (part, g) for part in gathered for g in part.lessons.minibatches(settings.batch_size)
        ]
        # Every taught step weighs the same, so a minibatch with few of them is not mostly noise.
        self._usual = sum(int(part.lessons.taught.sum()) for part in gathered) / len(groups)
        self.policy.train()
        losses = []
        for epoch in range(settings.n_epochs):
            for place in self.random.permutation(len(groups)):
                part, chosen = groups[place]
                losses += self._study(part.lessons, chosen, None if epoch else part.logits)
        for _, questions, logits in gathered:
            if questions is not None and logits is not None:
                self.episodes.append(questions.outcomes(questions.likeliest(logits)))
        loss = sum(losses) / max(1, self._usual * len(groups) * settings.n_epochs)
        return {"loss": loss, "learning_rate": self.learning_rate}

    def _gather(self, index: int) -> _Round:
        env, settings = self._tasks[index], self.settings
        shortest = min(self._tasks[other].setup.time_limit for other in self.due)
        count = max(1, round(settings.n_envs * shortest / env.setup.time_limit))
        reveal = self._readers[index] if self._hidden else None
        ahead = asks_ahead(env.setup, env.view.name, self.config.masks) and not self.policy.hears
        if reveal or settings.teacher != "solver" or not ahead:
            own = round(settings.own_share * count)
            lessons, played = solver_lessons(
                env,
                self.policy,
                count,
                own,
                self.random,
                settings.teacher,
                reveal,
                bool(self.config.masks),
            )
            self.episodes.append(played)
            return _Round(lessons)
        seeds = self.random.integers(TRAINING_LIMIT, size=count, dtype=np.uint64)
        asked = Questions(env.setup, seeds)
        answers = asked.answers
        lessons = Lessons(
            asked.observations, asked.masks, answers[..., None], answers != NOT_ASKED, asked.lengths
        )
        return _Round(lessons, asked, np.zeros((*answers.shape, self.policy.distribution.size)))

    def _study(self, lessons: Lessons, chosen: Array, record: Array | None) -> list[float]:
        """Take a gradient step on these episodes, or one for each `sequence_length` of them."""
        length = int(lessons.lengths[chosen].max())
        span = self.settings.sequence_length or length
        state, losses = self.policy.initial_state(len(chosen)), []
        for first in range(0, length, span):
            where = slice(first, min(length, first + span)), chosen
            taught = lessons.taught[where]
            starts = np.zeros_like(taught)
            starts[0] = first == 0
            observations = self._tensor(lessons.observations[where])
            played = lessons.actions if lessons.played is None else lessons.played
            given = self._tensor(starts), self._tensor(played[where])
            with self._hidden.listening() if self._hidden else contextlib.nullcontext():
                outputs, state = self.policy(observations, state, *given)
            state = tuple(part.detach() for part in state)
            if record is not None:
                record[where] = as_array(outputs)[..., :-1]
            if taught.any():
                logits = outputs.flatten(0, 1).index_select(0, self._tensor(np.flatnonzero(taught)))
                masks = (
                    None if lessons.masks is None else self._tensor(lessons.masks[where][taught])
                )
                actions = self._tensor(lessons.actions[where][taught])
                loss = -self.policy.distribution.score(logits[:, :-1], masks, actions)[0].sum()
                self.updates += 1
                self._descend(loss / self._usual, lessons, where)
                losses.append(loss.item())
        return losses

    def _descend(self, loss: torch.Tensor, lessons: Lessons, where: tuple[slice, Array]) -> None:
        if self._hidden is None or lessons.hidden is None:
            self.descend(loss)
            return
        times, chosen = where
        alive = np.arange(times.start, times.stop)[:, None] < lessons.lengths[chosen]
        error = self._hidden(self._tensor(lessons.hidden[where]), self._tensor(alive))
        self.descend(loss + self.settings.hidden_coef * error)
        self._hidden.step(self.learning_rate)

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)

    @property
    def learning_rate(self) -> float:
        return super().learning_rate * min(1.0, self.updates / max(1, self.settings.warmup))

    @classmethod
    def inputs(cls, config: RunConfig) -> dict[str, str]:
        name = config.settings["dataset"]
        return {f"{FILE}dataset": dataset_digest(name)} if name else {}

    @classmethod
    def takes_masks(cls, config: RunConfig) -> bool:
        """Outside our tasks, only a dataset's own records can say what was ruled out."""
        if is_task(config.id) or not config.settings["dataset"]:
            return True
        return "action_mask" in (open_dataset(config.settings["dataset"])[0].infos or {})


@torch.no_grad()
def solver_lessons(
    env: TaskVecEnv,
    policy: MemoryPolicy,
    episodes: int,
    own: int,
    random: np.random.Generator,
    teacher: str = "solver",
    reveal: Callable[[], Array] | None = None,
    use_masks: bool = True,
) -> tuple[Lessons, Array]:
    """This many episodes, and the outcomes of the first `own`, which the learner plays itself.

    After Ross, Gordon and Bagnell, "A Reduction of Imitation Learning and Structured Prediction to
    No-Regret Online Learning" (DAgger). Levels never repeat, so old episodes are not kept.
    """
    setup, slots = env.setup, env.num_envs
    team = slots // env.batch.size
    used, own = episodes * team, own * team
    env.seed(int(random.integers(TRAINING_LIMIT - slots)))
    shown = env.reset()
    make = {"solver": setup.task.solver, **setup.task.controls}[teacher]
    solvers, hidden, played = [make(setup.dials) for _ in range(used)], [], []
    state, playing = policy.initial_state(own), np.arange(slots) < used
    steps: list[tuple[Array, Array | None, Array, Array]] = []
    outcomes, learners = np.zeros((slots, 4)), np.arange(own)
    while playing.any():
        rows, masks = policy.packer.pack(shown), env.masks if use_masks else None
        arrays = shown if env.view.name == "array" else env.batch.look().reshape(slots, -1)
        advice = np.zeros(slots, np.int64)
        for slot in playing.nonzero()[0].tolist():
            advice[slot] = solvers[slot].act(arrays[slot])
        steps.append(
            (rows[:used], None if masks is None else masks[:used], advice[:used], playing[:used])
        )
        if reveal is not None:
            hidden.append(reveal()[:used])
        actions = advice.copy()
        if not (going := playing[learners]).all():
            kept = going.nonzero()[0].tolist()
            learners, state = learners[kept], tuple(part[kept] for part in state)
        if len(learners):
            starts, uniforms = np.full(len(learners), not steps[1:]), random.random((own, 1))
            outputs, state = policy.step(rows[learners], state, starts)
            allowed, uniforms = None if masks is None else masks[learners], uniforms[learners]
            actions[learners] = policy.distribution.sample(outputs[:, :-1], allowed, uniforms)[:, 0]
            state = policy.told(state, actions[learners, None])
            for slot in (playing & (actions != advice)).nonzero()[0].tolist():
                if follow := getattr(solvers[slot], "follow", None):
                    follow(int(actions[slot]))
        played.append(actions[:used, None])
        step = env.advance(actions)  # slots that have finished play on, unwatched
        outcomes[step.ends & playing] = step.episodes[playing[step.ends]]
        shown, playing = step.observations, playing & ~step.ends
    observations, all_masks, labels, alive = map(list, zip(*steps, strict=True))
    taken, taught = np.stack(labels)[..., None], np.stack(alive)
    stacked = None if masks is None else np.stack(all_masks)
    lengths = taught.sum(0)
    if stacked is not None:  # a solver that was led astray may ask for what is ruled out
        taught &= np.take_along_axis(stacked, taken, -1)[..., 0]
    revealed = np.stack(hidden) if hidden else None
    rows, actions = np.stack(observations), np.stack(played)
    return Lessons(rows, stacked, taken, taught, lengths, revealed, actions), outcomes[:own]
