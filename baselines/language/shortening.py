"""Notice a server that silently drops part of a prompt, from the tokens that it counts."""

from __future__ import annotations

from memenvs.baselines.language.transcripts import Record
from memenvs.wrappers.text.base import NOW

SHORTENED = (
    "seems to have been shortened by the server, which counted too few tokens for it. Raise its "
    "context length (in Ollama, OLLAMA_CONTEXT_LENGTH), or choose a smaller memory."
)
MOST_CHARACTERS_PER_TOKEN = 6  # English has four to five, and our tasks' words fewer
SHORTEST_SUSPECT = 2000  # characters; every server's context holds as many
LEAST_GROWTH = 300  # characters
CONTEXT_UNIT = 512  # tokens; a context's length is nearly always a multiple of this


class PromptWatch:
    """Sees one episode's "turn" records in order."""

    def __init__(self) -> None:
        # Of the prompt with the most tokens so far: its context and their number.
        self._peak = ("", 0)

    def is_shortened(self, instructions: str, turn: Record) -> bool:
        """Whether there are far too few tokens for the text, or their count has met a ceiling."""
        context, tokens = turn["context"], turn["prompt_tokens"]
        earlier, most = self._peak
        if tokens > most:
            self._peak = context, tokens
        size = len(instructions) + len(context)
        if turn["estimated"] or size < SHORTEST_SUSPECT:
            return False
        if size > MOST_CHARACTERS_PER_TOKEN * tokens:
            return True
        grew = len(context) - len(earlier) >= LEAST_GROWTH
        if tokens == most:
            return grew or (context != earlier and -tokens % CONTEXT_UNIT <= 1)
        return grew and tokens < most and all(p.strip() in context for p in earlier.split(NOW))
