"""Lifelong metrics as pure functions. An undefined value is None.

Sources use the same words for different sums, so each name carries its source.
"""

from memenvs.lifelong.metrics.l2m import (
    Regime,
    l2m_backward_transfer,
    l2m_forward_transfer,
    l2m_performance_maintenance,
    l2m_performance_recovery,
    l2m_preprocess,
    l2m_relative_performance,
    l2m_sample_efficiency,
)
from memenvs.lifelong.metrics.success import (
    average_performance,
    continual_world_forgetting,
    continual_world_forward_transfer,
    libero_auc,
    libero_fwt,
    libero_nbt,
)

__all__ = [
    "Regime",
    "average_performance",
    "continual_world_forgetting",
    "continual_world_forward_transfer",
    "l2m_backward_transfer",
    "l2m_forward_transfer",
    "l2m_performance_maintenance",
    "l2m_performance_recovery",
    "l2m_preprocess",
    "l2m_relative_performance",
    "l2m_sample_efficiency",
    "libero_auc",
    "libero_fwt",
    "libero_nbt",
]
