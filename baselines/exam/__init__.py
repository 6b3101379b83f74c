"""The memory exam: what a core can and cannot remember."""

from memenvs.support.checks import BASELINES, require

require(*BASELINES)

from memenvs.baselines.exam.running import Exam, run_exam  # noqa: E402

__all__ = ["Exam", "run_exam"]
