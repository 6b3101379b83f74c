"""Wrappers for any Gymnasium environment. docs/wrappers.md describes them."""

from memenvs.wrappers import vector
from memenvs.wrappers.delay import Delay
from memenvs.wrappers.episode_start import EpisodeStart
from memenvs.wrappers.external_memory import ExternalMemory
from memenvs.wrappers.flicker import Flicker
from memenvs.wrappers.mask_features import MaskFeatures
from memenvs.wrappers.noise import Noise
from memenvs.wrappers.previous_action import PreviousAction
from memenvs.wrappers.previous_reward import PreviousReward
from memenvs.wrappers.random_projection import RandomProjection
from memenvs.wrappers.repeated_trials import RepeatedTrials
from memenvs.wrappers.text.history import History
from memenvs.wrappers.text.memory_store import Memory, MemoryStore
from memenvs.wrappers.text.merge_idle import MergeIdle
from memenvs.wrappers.text.notebook import Notebook
from memenvs.wrappers.text.prunable_history import PrunableHistory
from memenvs.wrappers.text.scratchpad import Scratchpad
from memenvs.wrappers.token_ids import TokenIds
from memenvs.wrappers.useful_actions import UsefulActions

__all__ = [
    "Delay",
    "EpisodeStart",
    "ExternalMemory",
    "Flicker",
    "History",
    "MaskFeatures",
    "Memory",
    "MemoryStore",
    "MergeIdle",
    "Noise",
    "Notebook",
    "PreviousAction",
    "PreviousReward",
    "PrunableHistory",
    "RandomProjection",
    "RepeatedTrials",
    "Scratchpad",
    "TokenIds",
    "UsefulActions",
    "vector",
]
