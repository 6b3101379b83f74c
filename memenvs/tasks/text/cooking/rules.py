"""Cooking's dials and compiled rules."""

from __future__ import annotations

from dataclasses import dataclass

from memenvs.engine import LOST, PLAYING, WON, Array, Observation, array, below, derived, dial, rule
from memenvs.tasks.text.world import names
from memenvs.tasks.text.world.actions import conclude, perform, report, use_up
from memenvs.tasks.text.world.dials import (
    CAPACITY_HELP,
    DOORS_HELP,
    FIXTURES,
    PREPARATION,
    ROOM,
    ROOMS_HELP,
    WRITING,
    WorldDials,
)
from memenvs.tasks.text.world.senses import holds, mask_world, observe_world, reveal_world
from memenvs.tasks.text.world.state import (
    CARRIED,
    INDEX,
    World,
    build_house,
    choose,
    draw_order,
    drawn,
    in_sight,
    install,
    nth,
    stow,
)
from memenvs.tasks.text.world.terms import (
    APPLIANCES,
    CUTS,
    HEATS,
    METHODS,
    NOTHING,
    Command,
    Event,
    Kind,
    Named,
    Stock,
    Verb,
)

KITCHEN, BACKYARD = 0, 1
COUNTER = 0
CUT, HEAT = 0, 1  # the two stages of preparing a food
# The kitchen's counter and fridge, then one piece for each further room of `names.ROOMS`.
STORAGE = (
    Named("counter", Kind.SURFACE),
    Named("fridge", Kind.CONTAINER),
    Named("patio table", Kind.SURFACE),
    Named("cupboard", Kind.CONTAINER),
    Named("coffee table", Kind.SURFACE),
    Named("sideboard", Kind.SURFACE),
    Named("wardrobe", Kind.CONTAINER),
    Named("shelf", Kind.SURFACE),
    Named("garden bench", Kind.SURFACE),
    Named("crate", Kind.CONTAINER),
    Named("freezer", Kind.CONTAINER),
    Named("workbench", Kind.SURFACE),
    Named("dining table", Kind.SURFACE),
    Named("bookcase", Kind.SURFACE),
    Named("desk", Kind.SURFACE),
    Named("trunk", Kind.CONTAINER),
    Named("toy box", Kind.CONTAINER),
    Named("rack", Kind.SURFACE),
    Named("trolley", Kind.SURFACE),
    Named("hamper", Kind.CONTAINER),
    Named("plant stand", Kind.SURFACE),
    Named("plinth", Kind.SURFACE),
    Named("piano", Kind.SURFACE),
    Named("dresser", Kind.CONTAINER),
    Named("stool", Kind.SURFACE),
    Named("mantelpiece", Kind.SURFACE),
    Named("bureau", Kind.CONTAINER),
    Named("easel", Kind.SURFACE),
    Named("coffer", Kind.CONTAINER),
    Named("ledge", Kind.SURFACE),
    Named("basket", Kind.CONTAINER),
    Named("lectern", Kind.SURFACE),
    Named("barrel", Kind.CONTAINER),
    Named("pedestal", Kind.SURFACE),
    Named("cabinet", Kind.CONTAINER),
    Named("trestle", Kind.SURFACE),
    Named("card table", Kind.SURFACE),
)
# A recipe's checksum, from 0 to 8, decides its split: the first value and how many follow.
_CHECKSUMS = ((0, 5), (5, 2), (7, 2))


@dataclass(frozen=True)
class CookingDials(WorldDials):
    rooms: int = dial(9, ROOMS_HELP, low=1, high=len(STORAGE) - 1)
    doors: float = dial(0.3, DOORS_HELP, low=0.0, high=1.0)
    ingredients: int = dial(3, "Foods in the recipe.", low=1, high=6)
    distractors: int = dial(7, "Other foods.", low=0, high=10)
    capacity: int | None = dial(5, CAPACITY_HELP, low=2, high=17)
    meals: int = dial(1, "Meals to cook in turn, each from a new recipe.", low=1, high=20)

    def check(self) -> None:
        if self.hands < self.ingredients:
            raise ValueError(
                f"capacity must be at least ingredients ({self.ingredients}), not {self.capacity}"
            )

    @derived
    def stock(self) -> Stock:
        if self.top is not self:
            return self.top.stock
        foods = names.FOODS[self.split][: self.foods_in_play]
        commands = [
            (f"{method} {food}", Command(verb, index, target))
            for verb, methods in ((Verb.CUT, CUTS), (Verb.HEAT, HEATS))
            for index, food in enumerate(foods)
            for target, method in enumerate(methods)
        ]
        commands += [("prepare meal", Command(Verb.PREPARE)), ("eat meal", Command(Verb.EAT))]
        others = [Named("knife", Kind.ITEM), Named("meal", Kind.ITEM), Named("recipe", Kind.NOTICE)]
        return Stock(
            rooms=names.ROOMS[: self.rooms],
            fixtures=(*STORAGE[: self.rooms + 1], *(Named(a, Kind.APPLIANCE) for a in APPLIANCES)),
            things=(*(Named(food, Kind.FOOD) for food in foods), *others),
            slots=2,
            writing_size=len(foods) * 2 * METHODS,  # as the PREPARATION section
            extra_commands=tuple(commands),
        )

    @derived
    def foods_in_play(self) -> int:
        return self.ingredients + self.distractors

    @derived
    def hands(self) -> int:
        return self.capacity or len(self.stock.things)

    @derived
    def knife(self) -> int:
        return self.foods

    @derived
    def meal(self) -> int:
        return self.foods + 1

    @derived
    def recipe(self) -> int:
        return self.foods + 2

    @derived
    def stove(self) -> int:
        """The first appliance's index among the fixtures. The others follow in order of heat."""
        return self.top.rooms + 1

    @derived
    def first_checksum(self) -> int:
        return _CHECKSUMS[self.split_index][0]

    @derived
    def checksums(self) -> int:
        return _CHECKSUMS[self.split_index][1]


class Kitchen(World):
    # Food, stage -> the method, or NOTHING.
    wanted: Array = array(lambda dials: (dials.foods, 2))
    done: Array = array(lambda dials: (dials.foods, 2))
    foods: Array = drawn(lambda dials: dials.foods_in_play)
    # With several meals: the piece that each food in play returns to.
    shelf: Array = array(lambda dials: dials.foods_in_play * (dials.meals > 1), INDEX)


@rule
def reset(state: Kitchen, dials: CookingDials) -> None:
    build_house(state, dials, BACKYARD + 1)
    for fixture in range(len(state.fixture_room)):
        room = max(KITCHEN, fixture - 1) if fixture < dials.stove else KITCHEN
        if fixture == len(state.fixture_room) - 1 and dials.rooms > BACKYARD:
            room = BACKYARD  # the barbecue
        if state.cell[room] != NOTHING:
            install(state, dials, fixture, room)
    choose(state, state.foods, 0, dials.foods, 0)
    for index in range(dials.foods_in_play):
        piece = below(state, dials.rooms + 1)
        fixture = COUNTER if piece == COUNTER else 1 + nth(state.rooms, piece - 1)
        stow(state, nth(state.foods, index), fixture)
        if dials.meals > 1:
            state.shelf[index] = fixture
    stow(state, dials.knife, COUNTER)
    _draw_recipe(state, dials)
    state.max_points = dials.meals * (3 * dials.ingredients + 2)


@rule
def _eat(state: Kitchen, dials: CookingDials) -> int:
    """Returns the ending. Before a further meal, every food is back where it first lay."""
    use_up(state, dials.meal)
    if state.points + 1 == state.max_points:  # no meal can be made without all of its points
        return WON
    for index in range(len(state.shelf)):
        food = nth(state.foods, index)
        use_up(state, food)
        stow(state, food, int(state.shelf[index]))
    _draw_recipe(state, dials)
    return PLAYING


@rule
def _draw_recipe(state: Kitchen, dials: CookingDials) -> None:
    state.thing_room[dials.recipe] = KITCHEN
    for food in range(dials.foods):
        state.found[food] = False
        for stage in range(2):
            state.wanted[food, stage] = state.done[food, stage] = NOTHING
    draw_order(state, dials.foods_in_play)
    ways = METHODS * METHODS
    remainder = dials.first_checksum + below(state, dials.checksums)
    for index in range(dials.ingredients):
        food = nth(state.foods, int(state.order[index]))
        remainder -= food
        way = below(state, ways) if index < dials.ingredients - 1 else remainder % ways
        remainder -= way
        state.wanted[food, CUT] = way // METHODS
        state.wanted[food, HEAT] = way % METHODS


@rule
def step(state: Kitchen, dials: CookingDials, action: int) -> tuple[float, int]:
    verb, thing = dials.meanings[action, 0], int(dials.meanings[action, 1])
    points, ending = 0, PLAYING
    if (verb == Verb.CUT) | (verb == Verb.HEAT):
        stage, method = CUT if verb == Verb.CUT else HEAT, int(dials.meanings[action, 2])
        event = _prepare_food(state, dials, thing, stage, method)
        if (event == Event.CUT or event == Event.HEATED) and state.wanted[thing, stage] != NOTHING:
            points = int(method == state.wanted[thing, stage])
            ending = PLAYING if points else LOST
    elif verb == Verb.PREPARE:
        event, right = _prepare_meal(state, dials)
        if event == Event.PREPARED:
            points = int(right)
            ending = PLAYING if points else LOST
    elif verb == Verb.EAT:
        event = Event.NOT_HELD
        if state.thing_room[dials.meal] == CARRIED:
            event, points, ending = Event.ATE, 1, _eat(state, dials)
    else:
        event = perform(state, dials, action)
        if event == Event.TOOK and thing < dials.foods and state.wanted[thing, CUT] != NOTHING:
            points = int(not state.found[thing])
            state.found[thing] = True
    report(state, dials, action, event)
    return conclude(state, points, ending)


@rule
def _prepare_food(state: Kitchen, dials: CookingDials, food: int, stage: int, method: int) -> Event:
    if state.thing_room[food] != CARRIED:
        return Event.NOT_HELD
    if state.done[food, stage] != NOTHING:
        return Event.ALREADY_DONE
    if stage == CUT and state.thing_room[dials.knife] != CARRIED:
        return Event.NO_KNIFE
    if stage == HEAT and state.fixture_room[dials.stove + method] != state.room:
        return Event.NO_APPLIANCE
    state.done[food, stage] = method
    return Event.CUT if stage == CUT else Event.HEATED


@rule
def _prepare_meal(state: Kitchen, dials: CookingDials) -> tuple[Event, bool]:
    """Enough finished foods allow the attempt. Refusing the wrong ones would reveal the recipe.

    Also says whether they were the recipe's. A meal uses those up, so a second attempt never is.
    """
    finished = right = 0
    for food in range(dials.foods):
        if state.thing_room[food] == CARRIED and min(state.done[food, 0], state.done[food, 1]) >= 0:
            finished += 1
            right += int(state.wanted[food, CUT] != NOTHING)
    if state.room != KITCHEN or finished < dials.ingredients:
        return Event.NOT_READY, False
    if right == dials.ingredients:
        for food in range(dials.foods):
            if state.wanted[food, CUT] != NOTHING:
                use_up(state, food)
        state.thing_room[dials.meal] = CARRIED
        state.carried += 1
    return Event.PREPARED, right == dials.ingredients


@rule
def _mark(methods: Array, food: int, out: Observation, start: int) -> None:
    for stage in range(2):
        if methods[food, stage] != NOTHING:
            out[start + (2 * food + stage) * METHODS + methods[food, stage]] = 1


@rule
def observe(state: Kitchen, dials: CookingDials, out: Observation) -> None:
    observe_world(state, dials, out)
    for food in range(dials.foods):
        if in_sight(state, food):
            _mark(state.done, food, out, int(dials.starts[PREPARATION]))
        if state.event == Event.READ:
            _mark(state.wanted, food, out, int(dials.starts[WRITING]))


@rule
def mask(observation: Observation, dials: CookingDials, out: Array) -> None:
    mask_world(observation, dials, out)
    starts, first = dials.starts, dials.first_actions
    has_knife, finished = holds(observation, dials, dials.knife), 0
    for food in range(dials.foods):
        if holds(observation, dials, food):
            at = starts[PREPARATION] + 2 * food * METHODS
            cut = heated = False
            for method in range(METHODS):
                cut |= observation[at + method] > 0
                heated |= observation[at + METHODS + method] > 0
            finished += int(cut and heated)
            for method in range(METHODS):
                appliance_here = observation[starts[FIXTURES] + dials.stove + method] > 0
                out[first[Verb.CUT.value, food] + method] = has_knife and not cut
                out[first[Verb.HEAT.value, food] + method] = appliance_here and not heated
    in_kitchen = observation[starts[ROOM] + KITCHEN] > 0
    out[first[Verb.PREPARE.value, 0]] = in_kitchen and finished >= dials.ingredients
    out[first[Verb.EAT.value, 0]] = holds(observation, dials, dials.meal)


@rule
def reveal(state: Kitchen, dials: CookingDials, out: Observation) -> None:
    at = reveal_world(state, dials, out)
    for food in range(dials.foods):
        _mark(state.wanted, food, out, at)
        _mark(state.done, food, out, at + dials.foods * 2 * METHODS)
    if dials.top.meals > 1:
        eaten = state.points // (3 * dials.ingredients + 2)
        out[at + dials.foods * 4 * METHODS] = (dials.meals - eaten) / dials.top.meals


def time_limit(dials: CookingDials) -> int:
    return dials.meals * (dials.rooms * (dials.ingredients + 7) + 6 * dials.ingredients + 12)
