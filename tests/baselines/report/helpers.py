from memenvs.baselines.config.run import RunConfig
from memenvs.baselines.config.settings import SETTINGS
from memenvs.baselines.report.comparison import compare
from memenvs.baselines.results.records import Results, Run
from memenvs.engine.setup import Setup

MAZE, EASY = "memenvs/EndlessTMaze-v0", "memenvs/EndlessTMaze-Easy-v0"
CHAIN = "memenvs/MemoryChain-v0"


def runs(agent, scores, id=MAZE, **fields):
    """One run for each score, with seeds from 0."""
    fields = {"episodes": 1000, "steps": 1000, "view": "array"} | fields
    fields = with_config(id, fields)
    return [Run(id=id, agent=agent, score=s, seed=seed, **fields) for seed, s in enumerate(scores)]


def with_config(env_id, fields):
    """A `mix` or a `parent` among the fields makes it a run of ours."""
    if not (training := {key: fields[key] for key in ("mix", "parent") if key in fields}):
        return fields
    own = {"dials": fields.get("dials", {}), "steps": fields.get("budget", fields.get("steps"))}
    algo = name if (name := fields.get("algo", "memory-ppo")) in SETTINGS else f":{name}"
    config = RunConfig(id=env_id, algo=algo, **own, **training)
    return {key: fields[key] for key in fields if key not in training} | {"config": config}


def compared(*groups, planned=()):
    return compare(Results([run for group in groups for run in group], [*planned]))


def exam_runs(agent, probe, seeds, **fields):
    """A run of the exam for each seed's scaled scores: one for each rung, and maybe one more."""
    env_id = f"memenvs/{probe}-v0"
    setup = Setup(env_id)
    dial, rungs = setup.task.ladder.dial, list(setup.task.ladder.rungs)
    floor = setup.task.ceiling(setup.dials)
    usual = {"algo": "imitation", "budget": 1000, "episodes": 1000, "view": "array", "score": 0.5}
    usual |= {"settings": {"hidden_size": 64, "learning_rate": 0.01}, "mix": {dial: rungs}}
    sweeps = [
        [
            {"dials": {dial: rung}, "score": floor + scaled * (1 - floor)}
            for rung, scaled in zip([*rungs, 2 * rungs[-1]], scores, strict=False)
        ]
        for scores in seeds
    ]
    return [
        Run(id=env_id, agent=agent, seed=seed, sweep=sweep, **with_config(env_id, usual | fields))
        for seed, sweep in enumerate(sweeps)
    ]
