"""Cooking's solver, a player that keeps no map, and its memoryless policy."""

from __future__ import annotations

import functools

import numpy as np

from memenvs.engine import Observation
from memenvs.tasks.text.cooking.rules import COUNTER, CUT, HEAT, KITCHEN, CookingDials
from memenvs.tasks.text.world.explorer import Explorer, WallFollower, wander
from memenvs.tasks.text.world.scene import Scene, decode
from memenvs.tasks.text.world.terms import METHODS, NOTHING, Command, Event, Verb

Job = tuple[int, int]  # a food and a stage
VERBS = {CUT: Verb.CUT, HEAT: Verb.HEAT}


def recipe_in(scene: Scene) -> dict[Job, int]:
    """Job -> method, from the recipe that has just been read."""
    return {divmod(offset // METHODS, 2): offset % METHODS for offset in scene.writing}


class Solver:
    """Remembers the recipe, the map, and where each food was seen."""

    def __init__(self, dials: CookingDials, explorer: Explorer | None = None) -> None:
        self.dials = dials
        self.map = explorer or Explorer(dials)
        self.follow = self.map.follow
        self.recipe: dict[Job, int] = {}
        self.cut: set[int] = set()
        self.shelved: dict[int, int] = {}  # food -> the room that it returns to

    def act(self, observation: Observation) -> int:
        dials, scene = self.dials, self.map.see(observation)
        if dials.meals > 1:
            shelved = (t for t, piece in scene.lying.items() if piece != NOTHING)
            self.shelved |= {thing: scene.room for thing in shelved if thing < dials.foods}
        if scene.event == Event.ATE:
            self.recipe, self.cut = {}, set()
            self.map.thing_room |= self.shelved
        self.recipe |= recipe_in(scene)
        self.cut.update(scene.cuts)
        if dials.meal in scene.held:
            return dials.action(Verb.EAT)
        if scene.closed:
            return dials.action(Verb.OPEN, scene.closed[0])
        if not self.recipe:
            if scene.room == KITCHEN:
                return dials.action(Verb.READ, dials.recipe)
            return self.map.towards_fixture(COUNTER)
        if job := sure_job(self.recipe, scene, dials):
            return dials.action(*job)
        foods = [food for food, stage in self.recipe if stage == CUT]
        uncut = [food for food in foods if food not in self.cut]
        if uncut and dials.knife not in scene.held:
            return self._fetch([dials.knife], spare=scene.held)
        if uncut:
            return self._fetch(uncut, spare=[food for food in scene.held if food != dials.knife])
        if missing := [food for food in foods if food not in scene.held]:
            return self._fetch(missing, spare=[thing for thing in scene.held if thing not in foods])
        if raw := [food for food in foods if food not in scene.heats]:
            if dials.meals > 1:  # the kitchen last, since the meal is made there
                raw.sort(key=lambda food: self.recipe[food, HEAT] != GRILL)
            return self.map.towards_fixture(dials.stove + self.recipe[raw[0], HEAT])
        return dials.action(Verb.PREPARE) if scene.room == KITCHEN else self.map.towards([KITCHEN])

    def _fetch(self, things: list[int], spare: list[int]) -> int:
        dials, scene = self.dials, self.map.scene
        for thing in things:
            if thing in scene.lying:
                if len(scene.held) == dials.hands:
                    return dials.action(Verb.DROP, spare[0])
                return dials.action(Verb.TAKE, thing)
        return self.map.towards([self.map.thing_room.get(thing, NOTHING) for thing in things])


class NoMap:
    """Remembers the recipe and its last move, and does in each room what the recipe allows."""

    def __init__(self, dials: CookingDials) -> None:
        self.dials = dials
        self.walker = WallFollower(dials)
        self.follow = self.walker.follow
        self.recipe: dict[Job, int] = {}

    def act(self, observation: Observation) -> int:
        scene = self.walker.see(decode(observation, self.dials))
        self.recipe = {} if scene.event == Event.ATE else self.recipe | recipe_in(scene)
        chore = self._chore(scene)
        return self.dials.action(*chore) if chore else self.walker.walk(scene)

    def _chore(self, scene: Scene) -> Command | None:
        dials = self.dials
        if dials.meal in scene.held:
            return Command(Verb.EAT)
        if not self.recipe:
            return Command(Verb.READ, dials.recipe) if dials.recipe in scene.lying else None
        foods = [food for food, stage in self.recipe if stage == CUT]
        held = [food for food in foods if food in scene.held]
        if scene.closed and held != foods:
            return Command(Verb.OPEN, scene.closed[0])
        all_cut = all(food in scene.cuts for food in foods)
        if dials.knife in scene.lying and not all_cut and len(scene.held) < dials.hands:
            return Command(Verb.TAKE, dials.knife)
        if job := sure_job(self.recipe, scene, dials):
            return job
        if lying := [food for food in foods if food in scene.lying]:
            if len(scene.held) < dials.hands:
                return Command(Verb.TAKE, min(lying, key=lambda food: food in scene.cuts))
            return Command(Verb.DROP, dials.knife if all_cut else (held or scene.held)[0])
        ready = held == foods and all(_is_done(job, scene) for job in self.recipe)
        return Command(Verb.PREPARE) if ready and scene.room == KITCHEN else None


def sure_job(recipe: dict[Job, int], scene: Scene, dials: CookingDials) -> Command | None:
    """A job of the recipe that can be done here and now, if there is one."""
    for (food, stage), method in recipe.items():
        if not _is_done((food, stage), scene) and _possible(food, stage, method, scene, dials):
            return Command(VERBS[stage], food, method)
    return None


def _is_done(job: Job, scene: Scene) -> bool:
    food, stage = job
    return food in (scene.cuts if stage == CUT else scene.heats)


def _possible(food: int, stage: int, method: int, scene: Scene, dials: CookingDials) -> bool:
    tool_at_hand = (
        dials.knife in scene.held if stage == CUT else dials.stove + method in scene.fixtures
    )
    return food in scene.held and tool_at_hand


# The memoryless policy. It lifts every food, and reads with full hands. While the recipe is in view
# it picks the best of some fixed plans, and takes that plan's first step. What the step leaves in
# sight then tells which plan it is on. When the plan runs out, it guesses.
Plan = list[Command]

FRIDGE = 1  # among the fixtures
GRILL = 2  # the heat that is not in the kitchen
PLANNED_FOODS = 4
GUESSING = 0.2  # in a house, the chance of a guess on each visit to the kitchen
LOSS = 1.0  # the points that a plan is thought to cost by ending the game
_DONE_BY = {
    Event.CUT: Verb.CUT,
    Event.HEATED: Verb.HEAT,
    Event.DROPPED: Verb.DROP,
    Event.CLOSED: Verb.CLOSE,
}
_cut, _heat = functools.partial(Command, Verb.CUT), functools.partial(Command, Verb.HEAT)


def memoryless(observation: Observation, dials: CookingDials, random: np.random.Generator) -> int:
    scene = decode(observation, dials)
    foods = tuple(thing for thing in scene.held if thing < dials.foods)
    command = (_reread if dials.rereadable else _follow_plan)(foods, scene, dials)
    command = command or _gather(foods, scene, dials)
    if not command and scene.room == KITCHEN:
        if dials.recipe not in scene.lying:
            if dials.rooms == 1 or random.random() < GUESSING:
                command = _guess(foods, scene, dials)
        elif len(foods) >= _handful(dials) and not scene.writing:
            command = Command(Verb.READ, dials.recipe)
    return dials.action(*command) if command else wander(scene, dials, random)


def _handful(dials: CookingDials) -> int:
    """The foods that it holds when it reads."""
    return min(dials.foods_in_play, dials.hands - 1, PLANNED_FOODS)


def _reread(foods: tuple[int, ...], scene: Scene, dials: CookingDials) -> Command | None:
    """A recipe that survives needs no plans: it is read again before every job."""
    recipe = recipe_in(scene)
    if recipe and all(
        food in foods and food in scene.cuts and food in scene.heats for food, _ in recipe
    ):
        return Command(Verb.PREPARE)
    return sure_job(recipe, scene, dials)


def _follow_plan(foods: tuple[int, ...], scene: Scene, dials: CookingDials) -> Command | None:
    if not scene.writing and scene.event not in _DONE_BY:
        return None
    marks = {_cut(food, method) for food, method in scene.cuts.items() if food in foods}
    marks |= {_heat(food, method) for food, method in scene.heats.items() if food in foods}
    if _all_at_hand(dials):
        plans = _plans_for_ingredients(dials.knife)
        marks |= {Command(Verb.DROP, thing) for thing in _on_floor(scene, dials)}
        marks |= {Command(Verb.CLOSE, fixture) for fixture in scene.closed}
    elif dials.ingredients == 1:
        plans = [plan for food in foods for plan in _plans_for_one(food, dials.first_checksum)]
    else:
        plans = _plans_for_any(foods[:PLANNED_FOODS], 2 if _handful(dials) > 2 else 1)
    if scene.writing:
        recipe = {(VERBS[stage], food): how for (food, stage), how in recipe_in(scene).items()}
        return max(plans, key=lambda plan: _worth(plan, recipe))[0] if plans else None
    last, done = (_DONE_BY[scene.event], scene.subject), len(marks)
    for plan in plans:
        if 0 < done < len(plan) and plan[done - 1][:2] == last and set(plan[:done]) == marks:
            return plan[done]
    return None


def _all_at_hand(dials: CookingDials) -> bool:
    """Whether there is one room, and every food is an ingredient and can be held with the knife."""
    return dials.rooms == 1 and PLANNED_FOODS <= dials.foods == dials.ingredients < dials.hands


@functools.cache
def _plans_for_ingredients(knife: int) -> list[Plan]:
    """Foods 0 to 3 are all ingredients. For nearly every recipe, some plan has three jobs right."""
    plans, grill = [], _heat(0, GRILL)
    signals = [(job, food) for job in (_cut, _heat) for food in (1, 2, 3)]
    for method in range(METHODS):
        for code, (job, food) in enumerate(signals):
            plans.append([job(food, method), _heat(0, code // METHODS), _cut(0, code % METHODS)])
        plans.append([_cut(0, method), grill, _heat(1, 0)])
    preludes = [[], [Command(Verb.CLOSE, FRIDGE)], [Command(Verb.DROP, knife)]]
    for method, prelude in enumerate(preludes):
        plans.append([*prelude, grill, _heat(1, 1), _heat(2, method)])
    for method, food in enumerate((2, 3, 1)):
        last = _heat(2 if food == 1 else 1, GRILL)
        plans.append([Command(Verb.DROP, food), grill, _cut(0, method), last])
    return plans


@functools.cache
def _plans_for_one(food: int, first_checksum: int) -> list[Plan]:
    """A split leaves a lone ingredient five recipes at most, each with a first job of its own."""
    ways = [divmod((first_checksum + at - food) % METHODS**2, METHODS) for at in range(5)]
    plans = [[_cut(food, cut), _heat(food, heat)] for cut, heat in ways]
    return [plans[0], plans[4], *(plan[::-1] for plan in plans[1:4])]


@functools.lru_cache(maxsize=4096)
def _plans_for_any(foods: tuple[int, ...], half: int) -> list[Plan]:
    """A job on one half of the foods names a cut and a heat for the rest. The tenth says stop."""
    plans = []
    kinds = [(_cut, 0), (_cut, 1), (_cut, 2), (_heat, 0), (_heat, 1)]
    for pair, others in ((foods[:half], foods[half:]), (foods[half:], foods[:half])):
        signals = [job(food, method) for food in pair for job, method in kinds]
        for code, signal in enumerate(signals):
            heat, cut = divmod(code, METHODS)
            plans.append([signal])
            for food in others if heat < METHODS else ():
                plans[-1] += [_cut(food, cut), *[_heat(food, heat)] * (heat != GRILL)]
    return plans


def _worth(plan: Plan, recipe: dict[tuple[Verb, int], int]) -> float:
    points = 0
    for verb, food, method in plan:
        if (verb, food) in recipe:
            if recipe[verb, food] != method:
                return points - LOSS
            points += 1
    return points


def _gather(foods: tuple[int, ...], scene: Scene, dials: CookingDials) -> Command | None:
    """The floor is its notepad: a food that lies there has had its chance to score."""
    if dials.meal in scene.held:
        return Command(Verb.EAT)
    if scene.closed:
        return Command(Verb.OPEN, scene.closed[0])
    to_grill = [food for food in foods if food in scene.cuts and food not in scene.heats]
    if to_grill and scene.room != KITCHEN and dials.stove + GRILL in scene.fixtures:
        return _heat(to_grill[0], GRILL)
    wanted = [thing for thing, fixture in scene.lying.items() if fixture != NOTHING]
    if _all_at_hand(dials):
        wanted = sorted(wanted + _on_floor(scene, dials))
    if not wanted:
        return None
    if len(scene.held) < dials.hands:
        return Command(Verb.TAKE, wanted[0])
    spare = min(foods, key=lambda food: (food in to_grill, food not in scene.heats))
    return Command(Verb.DROP, spare)


def _guess(foods: tuple[int, ...], scene: Scene, dials: CookingDials) -> Command | None:
    jobs = [_cut(food) for food in foods if food not in scene.cuts]
    jobs += [_heat(food) for food in foods if food not in scene.heats]
    return jobs[0] if jobs else Command(Verb.PREPARE) if dials.rooms == 1 else None


def _on_floor(scene: Scene, dials: CookingDials) -> list[int]:
    return [t for t, fixture in scene.lying.items() if fixture == NOTHING and t != dials.recipe]
