"""The trained weights that ship with the package."""

from __future__ import annotations

from pathlib import Path

WEIGHTS = Path(__file__).parent / "weights"


def pretrained_folder(env_id: str, core: str) -> Path:
    """The folder weights/<id>/<core>, or ValueError with a list of those that exist."""
    shipped: dict[str, dict[str, Path]] = {}
    for path in sorted(WEIGHTS.glob("*/*/model.safetensors")):
        shipped.setdefault(path.parent.parent.name, {})[path.parent.name] = path.parent
    found = shipped.get(env_id.removeprefix("memenvs/"), {}).get(core.lower())
    if found is None:
        listed = "; ".join(f"{name} ({', '.join(cores)})" for name, cores in shipped.items())
        raise ValueError(f"no {core} weights ship for {env_id}; there are: {listed or 'none'}")
    return found
