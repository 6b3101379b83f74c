from memenvs.baselines.benchmark.records import Results, Run
from memenvs.baselines.report.comparison import compare

MAZE, EASY = "memenvs/EndlessTMaze-v0", "memenvs/EndlessTMaze-Easy-v0"
CHAIN = "memenvs/MemoryChain-v0"


def runs(agent, scores, id=MAZE, **fields):
    """One run for each score, with seeds from 0."""
    fields = {"episodes": 1000, "steps": 1000, "view": "array"} | fields
    return [Run(id=id, agent=agent, score=s, seed=seed, **fields) for seed, s in enumerate(scores)]


def compared(*groups, planned=()):
    return compare(Results([run for group in groups for run in group], [*planned]))
