"""An episode as a GIF."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from PIL import Image

from memenvs.engine import Array
from memenvs.engine.players import Agent
from memenvs.render import drawing
from memenvs.render.game import Game, action_words

LAST_FRAME = 2000  # milliseconds, before the film starts again
FIRST_FRAME = 1200  # at least, as many tasks show their cue there
FLAT = 200  # pixels; a colour that covers so many gets a place in the palette
NEAR = 48  # a rarer one gets a place only if it is this far from all others


def frames(game: Game, players: Sequence[Agent], steps: int) -> Iterator[Array]:
    """Play for at most `steps`. Each frame names the move that a lone agent makes next."""
    for step in range(steps + 1):
        picture, actions = game.picture(), []
        if game.score is not None:
            picture = picture._replace(status=f"{picture.status}, score {game.score:.2f}")
        elif step < steps:
            actions = game.choices(players)
        if actions and not game.setup.team_shape:
            move = action_words(game.setup, int(actions[0]), game.arrays()[0])
            picture = picture._replace(move=move)
        yield drawing.to_array(drawing.draw(picture))
        if not actions:
            return
        game.step(actions)


def to_gif(pictures: Iterable[Array], per_second: float) -> bytes:
    """A looping GIF. One palette without dithering keeps it small and still."""
    palette = _Palette()
    images = [Image.fromarray(palette.indices(picture)) for picture in pictures]
    for image in images:
        image.putpalette(np.array(palette.colours, np.uint8).tobytes())
    times = [10 * round(100 / per_second)] * len(images)  # GIFs count in hundredths of a second
    times[0], times[-1] = max(times[0], FIRST_FRAME), max(times[-1], LAST_FRAME)
    out = io.BytesIO()
    durations = times if len(times) > 1 else times[0]
    images[0].save(out, "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0)
    return out.getvalue()


class _Palette:
    """Up to 255 colours, chosen as frames go by. Pillow needs one more for "unchanged"."""

    def __init__(self) -> None:
        self.colours: list[Array] = []
        self._places = np.zeros(2**24, np.uint8)  # by packed colour: its index plus one

    def indices(self, picture: Array) -> Array:
        red, green, blue = picture.astype(np.int32).transpose(2, 0, 1)
        packed = red << 16 | green << 8 | blue
        new, counts = np.unique(packed[self._places[packed] == 0], return_counts=True)
        for index in np.argsort(-counts, kind="stable"):
            colour = new[index] >> np.array([16, 8, 0]) & 255
            distances = np.abs(np.reshape(self.colours, (-1, 3)) - colour).sum(axis=1)
            wanted = counts[index] >= FLAT or distances.min(initial=NEAR) >= NEAR
            if wanted and len(self.colours) < 255:
                self.colours.append(colour)
                self._places[new[index]] = len(self.colours)
            else:
                self._places[new[index]] = distances.argmin() + 1
        return np.asarray(self._places[packed] - np.uint8(1))
