"""Reference memories, behind the interface of `memenvs.wrappers.Memory`. See docs/memories.md."""

from memenvs.baselines.language.memories.cupmem import CUPMem
from memenvs.baselines.language.memories.experience import ExpRAG, MemRL, Reflexion
from memenvs.baselines.language.memories.graph import Graph
from memenvs.baselines.language.memories.retrieval import Retrieval

__all__ = ["CUPMem", "ExpRAG", "Graph", "MemRL", "Reflexion", "Retrieval"]
