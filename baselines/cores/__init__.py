"""Memory cores: interchangeable sequence models behind two methods."""

from memenvs.engine.extras import require

require("baselines", "torch")

from memenvs.baselines.cores.catalogue import CORES, resolve_core  # noqa: E402

__all__ = ["CORES", "resolve_core"]
