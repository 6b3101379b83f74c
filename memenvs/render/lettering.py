"""Text on pygame surfaces, in the font that comes with pygame so that frames match everywhere."""

from __future__ import annotations

import functools

from memenvs.render.backend import pygame
from memenvs.render.style import INK, Colour

FINE = 4  # letters are drawn this much larger and scaled down, which evens out their spacing
LONGEST_WORD = 16  # a shorter one is never cut
_fonts: dict[int, pygame.font.Font] = {}


def _font(size: int) -> pygame.font.Font:
    try:
        _fonts[size].size("")
    except (KeyError, pygame.error):  # closing another library's environment quits pygame
        pygame.font.init()
        _fonts[size] = pygame.font.Font(None, max(6, round(size * 1.4 * FINE)))
    return _fonts[size]


@functools.lru_cache(maxsize=4096)
def measure(text: str, size: int) -> int:
    """The width of one line, in pixels."""
    return -(-_font(size).size(text)[0] // FINE)


@functools.lru_cache(maxsize=1024)
def _rendered(text: str, size: int, colour: Colour) -> pygame.Surface:
    large = _font(size).render(text, True, colour)
    width, height = (-(-side // FINE) for side in large.get_size())
    padded = pygame.Surface((width * FINE, height * FINE), pygame.SRCALPHA)
    padded.fill((*colour, 0))
    padded.blit(large, (0, 0))
    return pygame.transform.smoothscale(padded, (width, height))


def write(
    surface: pygame.Surface, text: str, size: int, colour: Colour = INK, **anchor: tuple[int, int]
) -> None:
    """Draw one line. `anchor` is a point of its rectangle, such as `center=(x, y)`."""
    if text:
        line = _rendered(text, size, colour)
        surface.blit(line, line.get_rect(**anchor))


def fitting(text: str, size: int, width: int) -> int:
    """The largest size, up to the given one, at which the text is no wider than `width`."""
    while size > 6 and measure(text, size) > width:
        size -= 1
    return size


@functools.lru_cache(maxsize=256)
def wrap(text: str, size: int, width: int) -> tuple[str, ...]:
    """The text broken into lines no wider than `width`."""
    lines = []
    for paragraph in text.split("\n"):
        line = ""
        for word in (part for each in paragraph.split() for part in _cut(each, size, width)):
            longer = f"{line} {word}".lstrip()
            if line and measure(longer, size) > width:
                lines.append(line)
                longer = word
            line = longer
        lines.append(line)
    return tuple(lines)


def _cut(word: str, size: int, width: int) -> list[str]:
    """A word, in parts if it is a long run of characters that no line would hold."""
    if len(word) <= LONGEST_WORD or measure(word, size) <= width:
        return [word]
    return _cut(word[: len(word) // 2], size, width) + _cut(word[len(word) // 2 :], size, width)
