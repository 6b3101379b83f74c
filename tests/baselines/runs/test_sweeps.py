from memenvs.baselines import MemoryPPO, load_agent
from memenvs.baselines.runs.sweeps import sweep


def test_a_sweep_scores_every_combination_beside_the_solver(tmp_path):
    MemoryPPO("memenvs/MemoryChain-v0", seed=0).save(tmp_path)
    points = sweep(load_agent(tmp_path), {"length": [5, 10], "max_steps": [8, 20]}, episodes=20)
    solved = {(p.dials["length"], p.dials["max_steps"]): p.scores["solver"] for p in points}
    assert solved == {(5, 8): 1, (5, 20): 1, (10, 8): 0, (10, 20): 1}
