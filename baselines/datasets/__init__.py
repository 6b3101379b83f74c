"""Offline datasets in Minari's format. docs/datasets.md describes them."""

from memenvs.support.checks import require

require("datasets", "minari", "h5py", "PIL")

from memenvs.baselines.datasets.references import add_reference_scores  # noqa: E402
from memenvs.baselines.datasets.writing import write_dataset  # noqa: E402

__all__ = ["add_reference_scores", "write_dataset"]
