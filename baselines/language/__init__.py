"""Let a language model play, with a memory of ours or your own. See docs/chat.md."""

from memenvs.baselines.language.beside import reference_scorecards
from memenvs.baselines.language.costs import Estimate, estimate
from memenvs.baselines.language.endpoint import Endpoint
from memenvs.baselines.language.exports import export
from memenvs.baselines.language.idle_certificate import certify_idle
from memenvs.baselines.language.report import ChatReport
from memenvs.baselines.language.runner import chat
from memenvs.baselines.language.scorecard import Scorecard
from memenvs.baselines.language.transcripts import Transcript

__all__ = [
    "ChatReport",
    "Endpoint",
    "Estimate",
    "Scorecard",
    "Transcript",
    "certify_idle",
    "chat",
    "estimate",
    "export",
    "reference_scorecards",
]
