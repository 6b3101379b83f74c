"""Let a language model play through an OpenAI-compatible endpoint. See docs/chat.md."""

from memenvs.baselines.language.endpoint import Endpoint
from memenvs.baselines.language.report import ChatReport
from memenvs.baselines.language.runner import chat

__all__ = ["ChatReport", "Endpoint", "chat"]
