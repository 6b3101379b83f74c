"""The `Text` space of our text views."""

from __future__ import annotations

import string
from typing import Any, NoReturn

from gymnasium.spaces import Text
from gymnasium.vector.utils import create_shared_memory

CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " \n"


class Prose(Text):
    """Printable ASCII and line breaks, from 0 to `max_length` characters."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0, charset=CHARACTERS)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length and self.character_set >= set(x)


@create_shared_memory.register(Prose)
def _refuse_shared_memory(space: Prose, *args: Any, **kwargs: Any) -> NoReturn:
    # AsyncVectorEnv reads shared Text observations once, and returns those ever after.
    raise ValueError(
        "text observations cannot go through AsyncVectorEnv's shared memory; pass "
        "vector_kwargs={'shared_memory': False}, or use gym.make_vec's default mode"
    )
