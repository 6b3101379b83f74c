import subprocess
import sys

import numpy as np
import pytest

from memenvs.engine.setup import Setup
from memenvs.render import Meter, Scene, Text, Tile, ansi, cards, drawing
from memenvs.render.pixels import Painter
from tests.render.support import own_task, solver_games


def picture(scene):
    with own_task(scene=scene) as env_id:
        *_, game = solver_games(Setup(env_id), 3)
        return game.picture()


def test_a_users_scene_draws_what_it_gives_and_leaves_the_rest_generic():
    def truth(setup, state):
        return [cards([Tile("star")]), Meter("Walked", state.position, setup.dials.length)]

    drawn = picture(Scene(truth=truth))
    text = ansi.to_text(drawn)
    assert "Walked: 3 of 10" in text and "0.3" in text and "position 3" not in text
    assert drawing.draw(drawn).get_size() == drawing.SIZE


def test_adding_a_scene_leaves_a_users_pixel_view_alone():
    images = []
    for scene in (None, Scene(seen=lambda setup, observation: [Text("Mine")])):
        with own_task(scene=scene) as env_id:
            images.append(Painter(Setup(env_id)).paint(np.eye(3)))
    assert np.array_equal(*images)


@pytest.mark.parametrize(
    ("scene", "error", "message"),
    [
        (print, TypeError, "scene must be a Scene"),
        (Scene(truth=lambda setup, state: Text("alone")), TypeError, "list of blocks"),
        (Scene(truth=lambda setup, state: [Tile("disc")]), TypeError, "list of blocks"),
        (Scene(truth=lambda setup, state: [cards([Tile("blob")])]), ValueError, "choose from disc"),
    ],
)
def test_a_scene_that_cannot_be_drawn_says_why(scene, error, message):
    with pytest.raises(error, match=message):
        picture(scene)


def test_stepping_loads_no_drawing_code_and_writing_a_scene_no_pygame():
    program = """
import sys, gymnasium as gym, memenvs
def loaded(*words): print(sorted(name for name in sys.modules if any(w in name for w in words)))
for env_id in memenvs.ids() + memenvs.ids("probe"):
    gym.make(env_id)
import memenvs.tasks.multiagent.cue_relay
env = gym.make("memenvs/Tally-v0"); env.reset(); env.step(0)
from memenvs.render import Scene
loaded("pygame", "PIL")
loaded("memenvs.render.")
"""
    found = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    plain_data = ("blocks", "generic", "scenes", "stencil", "style")  # what scenes are written with
    assert found == ["[]", str([f"memenvs.render.{name}" for name in plain_data])]
