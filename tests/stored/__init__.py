import shutil
from pathlib import Path


def copy_stored(name, into, version=1):
    """A copy of a stored fixture that a test may change."""
    return shutil.copytree(Path(__file__).parent / f"format-{version}" / name, into / name)


# How PPO trained before these settings existed, which is how the oldest fixtures go on.
FIRST_PPO = {"drift_coef": 0.0, "drift_limit": 0.7, "drift_fall_limit": 0.7, "muon_scale": 0.0}
FIRST_PPO |= {"structure": False, "object_size": 16, "hidden_coef": 0.0, "hidden_parts": None}
