"""What every game declares alike."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from memenvs.engine import Part, Task
from memenvs.tasks.text.world.actions import score
from memenvs.tasks.text.world.columns import observed_parts, revealed_parts
from memenvs.tasks.text.world.dials import END
from memenvs.tasks.text.world.prose import Story
from memenvs.tasks.text.world.words import WorldWords


def game(
    story: Story, writing: Callable[[Any], Part], hidden: Callable[[Any], list[Part]], **own: Any
) -> Task[Any]:
    """A `Task` in this world. `writing` and `hidden` name the numbers that the game adds."""
    return Task(
        family="text",
        actions=lambda dials: list(dials.commands),
        observation_size=lambda dials: int(dials.starts[END]),
        observation_parts=lambda dials: [*observed_parts(dials), writing(dials)],
        hidden_parts=lambda dials: [*revealed_parts(dials), *hidden(dials)],
        time_limit=story.time_limit,
        score=score,
        public=("points", "max_points"),
        words=functools.partial(WorldWords, story=story),
        **own,
    )
