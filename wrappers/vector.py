"""The array wrappers for vector environments, under the names of their single forms."""

from memenvs.wrappers.delay import VectorDelay as Delay
from memenvs.wrappers.episode_start import VectorEpisodeStart as EpisodeStart
from memenvs.wrappers.external_memory import VectorExternalMemory as ExternalMemory
from memenvs.wrappers.flicker import VectorFlicker as Flicker
from memenvs.wrappers.mask_features import VectorMaskFeatures as MaskFeatures
from memenvs.wrappers.noise import VectorNoise as Noise
from memenvs.wrappers.previous_action import VectorPreviousAction as PreviousAction
from memenvs.wrappers.previous_reward import VectorPreviousReward as PreviousReward
from memenvs.wrappers.random_projection import VectorRandomProjection as RandomProjection
from memenvs.wrappers.repeated_trials import VectorRepeatedTrials as RepeatedTrials
from memenvs.wrappers.token_ids import VectorTokenIds as TokenIds
from memenvs.wrappers.useful_actions import VectorUsefulActions as UsefulActions

__all__ = [
    "Delay",
    "EpisodeStart",
    "ExternalMemory",
    "Flicker",
    "MaskFeatures",
    "Noise",
    "PreviousAction",
    "PreviousReward",
    "RandomProjection",
    "RepeatedTrials",
    "TokenIds",
    "UsefulActions",
]
