"""Cooking's solver and memoryless policy."""

from __future__ import annotations

import numpy as np

from memenvs.engine import Observation
from memenvs.tasks.text.cooking.rules import CUT, HEAT, KITCHEN, CookingDials
from memenvs.tasks.text.world.explorer import Explorer, pick, wander
from memenvs.tasks.text.world.scene import Scene, decode
from memenvs.tasks.text.world.terms import METHODS, NOTHING, Event, Verb

Job = tuple[int, int]  # a food and a stage
_VERBS = {CUT: Verb.CUT, HEAT: Verb.HEAT}


def recipe_in(scene: Scene) -> dict[Job, int]:
    """Job -> method, from the recipe that has just been read."""
    return {divmod(offset // METHODS, 2): offset % METHODS for offset in scene.writing}


class Solver:
    """Remembers the recipe, the map, and where each food was seen."""

    def __init__(self, dials: CookingDials) -> None:
        self.dials = dials
        self.map = Explorer(dials)
        self.recipe: dict[Job, int] = {}
        self.cut: set[int] = set()

    def act(self, observation: Observation) -> int:
        dials, scene = self.dials, self.map.see(observation)
        self.recipe |= recipe_in(scene)
        self.cut.update(scene.cuts)
        if dials.meal in scene.held:
            return dials.action(Verb.EAT)
        if scene.closed:
            return dials.action(Verb.OPEN, scene.closed[0])
        if not self.recipe:
            if scene.room == KITCHEN:
                return dials.action(Verb.READ, dials.recipe)
            return self.map.towards([NOTHING])
        for (food, stage), method in self.recipe.items():
            if not _is_done((food, stage), scene) and _possible(food, stage, method, scene, dials):
                return dials.action(_VERBS[stage], food, method)
        foods = [food for food, stage in self.recipe if stage == CUT]
        uncut = [food for food in foods if food not in self.cut]
        if uncut and dials.knife not in scene.held:
            return self._fetch([dials.knife], spare=scene.held)
        if uncut:
            return self._fetch(uncut, spare=[food for food in scene.held if food != dials.knife])
        if missing := [food for food in foods if food not in scene.held]:
            return self._fetch(missing, spare=[thing for thing in scene.held if thing not in foods])
        if raw := [food for food in foods if food not in scene.heats]:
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


def memoryless(observation: Observation, dials: CookingDials, random: np.random.Generator) -> int:
    """Lifts every food once, then reads, and passes on what it can in the choice of first job."""
    scene = decode(observation, dials)
    if dials.meal in scene.held:
        return dials.action(Verb.EAT)
    foods = [thing for thing in scene.held if thing < dials.foods]
    jobs = [(food, stage) for food in foods for stage in (HEAT, CUT)]
    if scene.event == Event.READ:
        return _first_job(jobs, scene, dials, random)
    if dials.rereadable and scene.room == KITCHEN and scene.event in (Event.CUT, Event.HEATED):
        if not all(_is_done(job, scene) for job in jobs):
            return dials.action(Verb.READ, dials.recipe)
    elif scene.event in (Event.CUT, Event.HEATED) and sum(_is_done(j, scene) for j in jobs) <= 2:
        return _decoded_job(jobs, scene, dials, random)
    if (action := _gather(foods, scene, dials, random)) is not None:
        return action
    # Without a clock, it commits at a rate that leaves time to search most of the house first.
    if scene.room == KITCHEN and (len(foods) == dials.foods or random.random() < 3 / dials.rooms):
        if dials.recipe in scene.lying and len(foods) >= min(dials.foods, dials.hands - 1):
            return dials.action(Verb.READ, dials.recipe)
        if len([food for food in scene.heats if food in foods and food in scene.cuts]) >= (
            dials.ingredients
        ):
            return dials.action(Verb.PREPARE)
        if dials.recipe not in scene.lying:
            return _guess(jobs, scene, dials, random)
    return wander(scene, dials, random)


def _gather(
    foods: list[int], scene: Scene, dials: CookingDials, random: np.random.Generator
) -> int | None:
    """The floor is its notepad: a food that lies there has had its chance to score."""
    if scene.closed:
        return dials.action(Verb.OPEN, scene.closed[0])
    untouched = [thing for thing, fixture in scene.lying.items() if fixture != NOTHING]
    if not untouched:
        return None
    if len(scene.held) == dials.hands:
        return dials.action(Verb.DROP, pick(foods, random))
    return dials.action(Verb.TAKE, untouched[0])


# The code. Job i is done first only if the last job's method is i % 3. Jobs 3 and 4 would repeat
# the messages of jobs 0 and 1, so they also say that job 2's method is the first.


def _first_job(
    jobs: list[Job], scene: Scene, dials: CookingDials, random: np.random.Generator
) -> int:
    recipe = recipe_in(scene)
    useful = [
        job
        for job in jobs
        if job in recipe and not _is_done(job, scene) and _possible(*job, recipe[job], scene, dials)
    ]
    if not useful:
        return wander(scene, dials, random)
    job = useful[0]
    if len(jobs) > METHODS and jobs[-1] in recipe:
        index = recipe[jobs[-1]]
        if index < 2 and len(jobs) > 5 and recipe.get(jobs[2]) == 0:
            index += METHODS
        coded = jobs[index]
        if coded in useful or (coded not in recipe and _possible(*coded, 0, scene, dials)):
            job = coded
    return dials.action(_VERBS[job[1]], job[0], recipe.get(job, 0))


def _decoded_job(
    jobs: list[Job], scene: Scene, dials: CookingDials, random: np.random.Generator
) -> int:
    done = [index for index, job in enumerate(jobs) if _is_done(job, scene)]
    if len(jobs) > METHODS and len(done) == 1 and done[0] < len(jobs) - 1:
        (food, stage), method = jobs[-1], done[0] % METHODS
    elif len(jobs) > 5 and len(done) == 2 and done[0] != 2 and done[1] == len(jobs) - 1:
        (food, stage), method = jobs[2], 0 if done[0] >= METHODS else 1
    else:
        return dials.action(Verb.LOOK)
    if dials.rooms > 1 and stage == HEAT and random.random() < 0.9:  # there may be more to gather
        return wander(scene, dials, random)
    return dials.action(_VERBS[stage], food, method)


def _guess(jobs: list[Job], scene: Scene, dials: CookingDials, random: np.random.Generator) -> int:
    actions = [
        dials.action(_VERBS[stage], food, method)
        for food, stage in jobs
        for method in range(METHODS)
        if not _is_done((food, stage), scene) and _possible(food, stage, method, scene, dials)
    ]
    return pick(actions, random) if actions else wander(scene, dials, random)


def _is_done(job: Job, scene: Scene) -> bool:
    food, stage = job
    return food in (scene.cuts if stage == CUT else scene.heats)


def _possible(food: int, stage: int, method: int, scene: Scene, dials: CookingDials) -> bool:
    tool_at_hand = (
        dials.knife in scene.held if stage == CUT else dials.stove + method in scene.fixtures
    )
    return food in scene.held and tool_at_hand
