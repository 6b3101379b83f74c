"""What the reader scores with each memory: `python -m tools.chronicle [--measure [FILE:CLASS]]`.

It refreshes the tables and the figure of docs/chronicle.md and docs/memories.md from the published
runs. `--measure` first plays them again: with our memories, or else with the vector store of
examples/qdrant_memory.py.
"""

from __future__ import annotations

import dataclasses
import io
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from memenvs.baselines.language.beside import read_episodes, reference_memories
from memenvs.baselines.language.scorecard import Scorecard, scorecard_of, side_by_side
from memenvs.baselines.language.setups import make_setup
from memenvs.baselines.report import drawing
from memenvs.baselines.results.published import publish
from memenvs.baselines.results.records import Results, Run
from memenvs.engine.env import TaskEnv
from memenvs.engine.seeds import episode_seeds
from memenvs.support.files import write_atomically
from memenvs.support.records import convert
from memenvs.tasks.text.chronicle.controls import LastLines
from memenvs.wrappers.text.driver import Driver
from tools.palette import paletted
from tools.parts import ROOT, filled, table, write
from tools.runs import stored

NAME, PICTURE = "studies/chronicle", ROOT / "assets" / "chronicle-budgets.png"
OLD, ID, HARD = "memenvs/Chronicle-v0", "memenvs/Chronicle-v1", "memenvs/Chronicle-Hard-v1"
FACTS = "memenvs/StaleFacts-v1"
EPISODES = {ID: 10, FACTS: 50}
BUDGETS = (250, 500, 1000, 8000, 64_000, 512_000)
EVERYTHING = 100_000  # hits of a search, so that only the characters limit them
CARD = 2000, 50  # the characters and hits of the scorecards
HITS = (1, 10, 50)  # on StaleFacts
FILES = (1, 8, 32, 128, 256, 1024, 2048)  # lines about each subject
STORE, UNLINKED = "Qdrant", "cupmem, propagate=false"
LINES = {
    "window": ("#8f8f8f", "x"),
    "retrieval": ("#d9480f", "^"),
    "graph": ("#00875a", "D"),
    "cupmem": ("#7b3fb5", "s"),
    "scratchpad": ("#0b5cad", "o"),
}


def played(env_id: str, name: str, memory: str, options: dict[str, Any], episodes: int) -> Run:
    plan = make_setup(env_id, memory=memory, memory_options=options, merge_idle=True)
    ends = read_episodes(plan, range(episodes))
    card, scores = scorecard_of(ends), [end["score"] for end in ends]
    assert card is not None
    return Run(
        id=env_id,
        agent=name,
        algo="chat",
        view="text",
        score=card.score,
        episodes=episodes,
        settings={"model": "reader", "memory": plan.choice.name, "merge_idle": True},
        options=options,
        details={"scorecard": dataclasses.asdict(card), "episode_scores": scores},
    )


def filed(env_id: str, lines: int, episodes: int) -> Run:
    """The control `last_lines`, with another number of them."""
    env, scores = TaskEnv(env_id, "array"), []
    for seed in episode_seeds(episodes):
        (observation, info), player = env.reset(seed=seed), LastLines(env.setup.dials, lines)
        while "score" not in info:
            observation, *_, info = env.step(player.act(observation))
        scores.append(info["score"])
    score = float(np.mean(scores))
    return Run(id=env_id, agent="last_lines", score=score, episodes=episodes, options={"k": lines})


def planned(store: str | None = None) -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    """The id, name, memory and options of each run: of a real store, or else of ours."""
    if store is not None:
        yield ID, STORE, store, {"characters": CARD[0], "k": CARD[1]}
        yield from ((FACTS, STORE, store, {"characters": CARD[0], "k": k}) for k in HITS)
        return
    budgets = [(ID, *CARD), *((ID, size, EVERYTHING) for size in BUDGETS)]
    for env_id, characters, k in (*budgets, *((FACTS, CARD[0], k) for k in HITS)):
        for name, options in reference_memories(characters, k).items():
            if env_id != FACTS or "k" in options:
                yield env_id, name, name, options
            if (env_id, name) == (FACTS, "cupmem"):
                yield env_id, UNLINKED, name, options | {"propagate": False}


def measure(store: str | None) -> None:
    Driver.clock = time.process_time
    runs = [played(*run, EPISODES[run[0]]) for run in planned(store)]
    if store is None:
        runs += [
            filed(one, n, 20 if one == HARD else 100) for one in (OLD, ID, HARD) for n in FILES
        ]
    kept = [run for run in stored(NAME) if (run.agent == STORE) == (store is None)]
    publish(NAME, Results(runs + kept))


def run_at(runs: Sequence[Run], env_id: str, name: str, **options: int) -> Run:
    """An option that a memory lacks, such as a window's `k`, does not count."""
    alike = (run for run in runs if (run.id, run.agent) == (env_id, name))
    return next(r for r in alike if all(r.options.get(k, v) == v for k, v in options.items()))


def card_of(run: Run) -> Scorecard:
    return convert(run.details["scorecard"], Scorecard, NAME)


def curves(runs: Sequence[Run]) -> dict[str, list[Run]]:
    return {n: [run_at(runs, ID, n, characters=b, k=EVERYTHING) for b in BUDGETS] for n in LINES}


def reach(run: Run) -> float:
    """Of a normal 95% interval over episodes."""
    return float(1.96 * np.std(run.details["episode_scores"], ddof=1) / run.episodes**0.5)


def pages(runs: Sequence[Run]) -> dict[Path, str]:
    def card(env_id: str, name: str, k: int = CARD[1]) -> Scorecard:
        return card_of(run_at(runs, env_id, name, characters=CARD[0], k=k))

    def facts(name: str) -> Iterator[str]:
        for k in HITS:
            shares = (card(FACTS, name, k).kinds[f"a {kind} fact"] for kind in ("void", "valid"))
            yield " / ".join(f"{right / asked:.2f}" for right, asked in shares)

    def label(name: str) -> str:
        return name if name == STORE else f"`{name}`".replace(", ", "`, `")

    names, by_budget = [STORE, *LINES], curves(runs)
    widest = np.ceil(100 * max(reach(run) for own in by_budget.values() for run in own)) / 100
    whole = side_by_side([card(ID, name) for name in names])
    cards = [row for row in whole if not str(row[0]).startswith(("age:", "no ", "characters g"))]
    return filled(
        {
            "chronicle-scorecard": table(["", *map(label, names)], cards),
            "chronicle-budgets": table(
                ["Memory", *(f"{budget:,}" for budget in BUDGETS)],
                [[label(name), *(run.score for run in own)] for name, own in by_budget.items()],
            )
            + f"\n\nMeans of {EPISODES[ID]} episodes. Each 95% interval is within {widest:.2f}.",
            "chronicle-lines": table(
                ["Lines about each subject", *(f"{lines:,}" for lines in FILES)],
                [
                    [f"`{one[8:]}`", *(run_at(runs, one, "last_lines", k=n).score for n in FILES)]
                    for one in (OLD, ID, HARD)
                ],
            ),
            "void-facts": table(
                ["Memory", *(f"`k={k}`" for k in HITS)],
                [[label(n), *facts(n)] for n in (STORE, "retrieval", "graph", UNLINKED, "cupmem")],
            ),
        }
    )


def figure(runs: Sequence[Run]) -> bytes:
    with drawing.house_style():
        canvas = Figure((drawing.WIDTH, 2.7), layout="constrained")
        axes = canvas.subplots()
        for name, own in curves(runs).items():
            mean, half = np.array([(run.score, reach(run)) for run in own]).T
            style = drawing.Style(*LINES[name], "-", 0)
            axes.plot(BUDGETS, mean, label=name, **style.line)
            axes.fill_between(BUDGETS, mean - half, mean + half, **style.band(len(LINES)))
        axes.set(ylabel="Score", xscale="log", ylim=(-0.03, 1.03), xlabel="Budget in characters")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        canvas.legend(loc="outside right center", frameon=False)
        whole = io.BytesIO()
        canvas.savefig(whole, dpi=130)
    return paletted(whole.getvalue())


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(sys.argv[2] if sys.argv[2:] else None)
    write(pages(stored(NAME)))
    write_atomically(PICTURE, figure(stored(NAME)))
