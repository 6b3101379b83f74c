"""Memory cores: interchangeable sequence models behind two methods."""

from memenvs.support.checks import require

require("baselines", "torch")

from memenvs.baselines.networks.cores.catalogue import CORES, resolve_core  # noqa: E402
from memenvs.baselines.networks.cores.checks import Finding, check_core, inspect_core  # noqa: E402
from memenvs.baselines.networks.cores.outside import from_layer  # noqa: E402
from memenvs.baselines.networks.cores.outside_jax import from_jax  # noqa: E402
from memenvs.baselines.networks.kernels.scan import scan  # noqa: E402

__all__ = [
    "CORES",
    "Finding",
    "check_core",
    "from_jax",
    "from_layer",
    "inspect_core",
    "resolve_core",
    "scan",
]
