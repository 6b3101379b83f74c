"""Play in a window, with keys or the mouse."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from memenvs.render import drawing, style
from memenvs.render.backend import pygame
from memenvs.render.blocks import Block, Panel, Picture, Speech, Table, Text, Tile
from memenvs.render.game import action_words
from memenvs.render.lettering import fitting, write
from memenvs.render.play.seat import Seat, scoreboard
from memenvs.render.renderer import title_of
from memenvs.render.scenes import scene_of
from memenvs.render.tiles import draw_tile
from memenvs.render.window import Window

# By the name of the action. Each action has one key, so the list on screen is the whole truth.
USUAL_KEYS = {
    **dict.fromkeys(["up", "north", "forward"], "up"),
    **dict.fromkeys(["down", "south", "back"], "down"),
    **dict.fromkeys(["left", "west", "turn left"], "left"),
    **dict.fromkeys(["right", "east", "turn right"], "right"),
    **dict.fromkeys(["wait", "continue", "use", "collect"], "space"),
    "northwest": "q",
    "northeast": "e",
    "southwest": "z",
    "southeast": "c",
    "zero": "0",
    "-1": "-",
    **{str(digit): str(digit) for digit in range(10)},
}
SPARE_KEYS = "1234567890abcdefghijklmnopqrstuvwxyz"
PAGE = 24  # keys on screen at once
PANELS = (896, 480)  # the keys are below
ACROSS = 6
BUTTON = (146, 31)  # with the gap around it
FLASH = 120  # milliseconds for which a pressed key is lit, as the picture may not change
REPEAT = (400, 100)  # milliseconds before and between the repeats of a held key
QUIT, AGAIN, MORE = "escape", "return", "tab"
KEY_LABELS = {QUIT: "Esc", AGAIN: "Enter", MORE: "Tab", "space": "Space"}


def key_pages(names: Sequence[str], useful: Iterable[int]) -> list[dict[str, int]]:
    """Pages of key -> action. If all actions fit on one, keys never move; else only useful ones."""
    actions = list(range(len(names)) if len(names) <= PAGE else useful)
    return [_bind(names, actions[first : first + PAGE]) for first in range(0, len(actions), PAGE)]


def _bind(names: Sequence[str], actions: Sequence[int]) -> dict[str, int]:
    usual: dict[str, int] = {}
    for action in actions:
        if key := USUAL_KEYS.get(names[action].lower()):
            usual.setdefault(key, action)
    key_of = {action: key for key, action in usual.items()}
    spare = (key for key in SPARE_KEYS if key not in usual)
    return {key_of.get(action) or next(spare): action for action in actions}


def play(seat: Seat) -> Iterator[tuple[int, list[list[str]]]]:
    """Play episodes until the person quits, and yield the seed and scoreboard of each."""
    rows_of_keys = -(-(min(PAGE, len(seat.setup.action_names)) + 2) // ACROSS)
    size = (PANELS[0], PANELS[1] + rows_of_keys * BUTTON[1] + drawing.MARGIN)
    window = Window(f"memenvs play {title_of(seat.setup)}", size)
    pygame.key.set_repeat(*REPEAT)
    try:
        while (score := _episode(window, seat)) is not None:
            _show(window, seat, "Scores", [Text("The reference players are playing.")], {})
            rows = scoreboard(seat.setup, seat.game.seed, score, seat.agent)
            yield seat.game.seed, rows
            blocks: list[Block] = [Table(rows, marked=[(1, 1)], spacing=2.6)]
            labels, key = {AGAIN: "new episode", QUIT: "quit"}, None
            while key is None:
                key = _next_key(_show(window, seat, "Scores", blocks, labels), 0)
            if key == QUIT:
                return
            seat = Seat(seat.setup, (seat.game.seed + 1) % 2**64, seat.agent)
    finally:
        window.close()


def _episode(window: Window, seat: Seat) -> float | None:
    setup, page, key = seat.setup, 0, None
    rules: list[Block] = [Speech(_without_typing(seat.rules()), 18)]
    while seat.game.score is None:
        pages = key_pages(setup.action_names, seat.commands()) or [{}]
        keys = pages[page % len(pages)]
        labels = {key: action_words(setup, keys[key], seat.observation) for key in keys}
        labels |= {MORE: "more moves"} if len(pages) > 1 else {}
        buttons = _show(window, seat, "Rules", rules, labels | {QUIT: "quit"}, lit=key)
        key = _next_key(buttons, FLASH if key else 0)
        if key == QUIT:
            return None
        if key == MORE:
            page += 1
        elif key is not None:
            seat.move(keys[key])
    return seat.game.score


def _without_typing(rules: str) -> str:
    """The text view's rules, less its commands and the key to its map."""
    return re.sub(r"[^.]*@ is you.*?\.(?= [A-Z])", "", rules).partition("Commands:")[0].strip()


def _show(
    window: Window,
    seat: Seat,
    heading: str,
    blocks: list[Block],
    labels: dict[str, str],
    lit: str | None = None,
) -> dict[str, pygame.Rect]:
    """Draw the window, and say where each key's button is. No clock: an agent has none."""
    setup = seat.setup
    own = seat.observation[None] if setup.team_shape else seat.observation
    panels = [
        Panel("What you see", scene_of(setup).seen(setup, own), style.DARK),
        Panel(heading, blocks, style.LIGHT),
    ]
    frame = pygame.Surface(window.size)
    frame.fill(style.PAGE)
    frame.blit(drawing.draw(Picture(title_of(setup), f"seed {seat.game.seed}", panels), PANELS))
    buttons = {}
    for index, (key, label) in enumerate(labels.items()):
        row, column = divmod(index, ACROSS)
        corner = (drawing.MARGIN + column * BUTTON[0], PANELS[1] + row * BUTTON[1])
        buttons[key] = pygame.Rect(corner, (BUTTON[0] - 4, BUTTON[1] - 3))
        _draw_button(frame, buttons[key], key, label, key == lit)
    window.show(frame)
    return buttons


def _draw_button(frame: pygame.Surface, box: pygame.Rect, key: str, label: str, lit: bool) -> None:
    pygame.draw.rect(frame, style.CYAN if lit else style.LIGHT.ground, box, border_radius=6)
    cap = pygame.Rect(box.x + 3, box.y + 3, 46 if key in KEY_LABELS else 22, 22)
    pygame.draw.rect(frame, style.FOG, cap, border_radius=4)
    if key in style.SHAPES:  # an arrow
        frame.blit(draw_tile(Tile(key, style.PAGE, ground=style.FOG), 16, True), cap.move(3, 3))
    else:
        name = KEY_LABELS.get(key, key.upper())
        write(frame, name, 13, style.PAGE, center=(cap.centerx, cap.centery + 1))
    size = fitting(label, 14, box.right - cap.right - 9)
    write(frame, label, size, midleft=(cap.right + 6, box.centery + 1))


def _next_key(buttons: dict[str, pygame.Rect], patience: int) -> str | None:
    """The next of these keys to be pressed or clicked, or None when it is time to draw again."""
    deadline = pygame.time.get_ticks() + patience
    while not patience or pygame.time.get_ticks() < deadline:
        event = pygame.event.wait(30)  # a short wait lets Ctrl-C through
        names = []
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            return QUIT
        if event.type == pygame.WINDOWEXPOSED:
            return None
        if event.type == pygame.KEYDOWN:
            names = [pygame.key.name(event.key), event.unicode]  # digits may need Shift or a keypad
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            names = [key for key, box in buttons.items() if box.collidepoint(event.pos)]
        for name in names:
            if name in buttons:
                return name
    return None
