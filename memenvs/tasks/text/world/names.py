"""Names. Whatever a note can be about has a separate list for each split."""

from __future__ import annotations

SPLITS = ("train", "validation", "test")


def _listed(names: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in names.split(","))


def _by_split(*lists: str) -> dict[str, tuple[str, ...]]:
    return dict(zip(SPLITS, map(_listed, lists), strict=True))


ROOMS = _listed(
    """kitchen, backyard, pantry, living room, hallway, bedroom, bathroom, garden, shed, cellar,
    garage, dining room, library, study, attic, nursery, gym, workshop, laundry, conservatory,
    gallery, music room, guest room, cloakroom, parlour, scullery, ballroom, chapel, studio,
    greenhouse, courtyard, lobby, observatory, storeroom, boiler room, billiard room"""
)
KEYS = _listed("brass, iron, copper, steel, bronze, tin, silver, pewter, nickel, bone, wooden")
NOTES = _listed(
    "folded, crumpled, torn, dusty, stained, singed, damp, curled, tattered, smudged, creased"
)

_HUES = _by_split(
    "red, blue, green, yellow, purple, orange, pink, brown, grey, teal, violet, olive",
    "crimson, navy, lime, amber, lilac, coral, white, tan, khaki, cyan, plum, cream",
    "scarlet, indigo, emerald, ochre, mauve, peach, magenta, beige, black, turquoise, maroon, jade",
)
COLOURS = {
    split: tuple(pattern + hue for pattern in ("", "striped ", "spotted ") for hue in hues)
    for split, hues in _HUES.items()
}

_WOODS = _by_split(
    "oak, pine, birch, maple", "walnut, cedar, elm, yew", "teak, beech, mahogany, rosewood"
)


def _furniture(pieces: str) -> dict[str, tuple[str, ...]]:
    # Woods rotate as pieces do, so that a short list is varied in both.
    return {
        split: tuple(
            f"{woods[(index + turn) % len(woods)]} {piece}"
            for turn in range(len(woods))
            for index, piece in enumerate(_listed(pieces))
        )
        for split, woods in _WOODS.items()
    }


SURFACES = _furniture("table, shelf, bench, desk, stool, stand, trolley, sideboard")
CONTAINERS = _furniture("chest, cupboard, cabinet")

BELONGINGS = _by_split(
    """kettle, candle, scarf, hammer, towel, teddy bear, umbrella, clock, toothbrush, vase, pillow,
    tennis ball, hairbrush, mug, lantern, apron, flute, atlas, sponge, golf ball, camera, glove,
    ladle, kite, stapler, blanket, trowel, helmet, teapot, puzzle, mirror, whistle, dictionary,
    straw hat, radio, spanner, saucer, dumbbell, paintbrush, top hat, calendar, doll, torch, belt,
    colander, compass, napkin, violin""",
    """jug, lamp, shawl, chisel, flannel, toy train, walking stick, watch, razor, flowerpot,
    cushion, football, comb, goblet, toy boat, waistcoat, trumpet, diary, duster, racket,
    telescope, mitten, whisk, yo-yo, ruler, quilt, rake, bonnet, saucepan, chessboard, picture,
    bell, novel, flat cap, telephone, screwdriver, platter, skipping rope, easel, swimming cap,
    notebook, puppet, fan, necktie, sieve, globe, tablecloth, banjo""",
    """flask, matchbox, cardigan, mallet, bathrobe, rubber duck, parasol, hourglass, hairdryer,
    urn, bolster, frisbee, hairpin, tankard, rubber boot, raincoat, clarinet, album, mop,
    skateboard, microscope, slipper, spatula, boomerang, inkwell, rug, spade, beret, wok, domino,
    portrait, harmonica, magazine, wicker basket, typewriter, drill, bowl, snorkel, palette,
    picnic basket, envelope, rattle, thermometer, bracelet, grater, barometer, coaster, drum""",
)

FOODS = _by_split(
    """carrot, red onion, potato, white onion, green pepper, sausage, red pepper, mushroom, tomato,
    chicken breast, apple, courgette, leek, salmon fillet, banana, turnip""",
    """parsnip, green cabbage, yam, red cabbage, yellow squash, steak, green squash, radish, pear,
    duck breast, peach, aubergine, shallot, cod fillet, mango, swede""",
    """beetroot, green chilli, pumpkin, red chilli, black fig, ham, white fig, artichoke, plum,
    turkey breast, pineapple, marrow, cauliflower, trout fillet, apricot, plantain""",
)
