"""Keys are shown, each followed by its colour. Then each key's colour is asked for.

Question:
    Can a memory bind two things that come on separate steps, and find one by the other?

Notes:
    This is [KeyedRecall](KeyedRecall-v1.md) with `split` on. A core must first carry each key to
    the next step, by a convolution or an earlier layer, and then store the pair. Every memoryless
    policy scores one quarter.

Source:
    After multi-query associative recall (arXiv 2312.04927). There values do not repeat.
"""

from __future__ import annotations

from dataclasses import dataclass

from memenvs.tasks.probes import keyed_recall_v1
from memenvs.tasks.probes.keyed_recall_v1 import ManyKeys
from memenvs.tasks.versions import next_version, redial


@dataclass(frozen=True)
class SplitDials(ManyKeys):
    split: bool = redial(ManyKeys, "split", True)


TASK = next_version(keyed_recall_v1.TASK, __doc__, name="SplitRecall", version=0, dials=SplitDials)
