import pytest

from memenvs.tasks.multiagent.lifelong_pathfinding.movingai import read_map
from tests.tasks.multiagent.support import pathfinding, places_of, walls_of, write_map

CLEAN = "type octile\nheight 2\nwidth 4\nmap\n.GS@\nOTW.\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.rstrip().encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.upper().encode(),
        CLEAN.lower().replace("\n", " \n\n").encode(),
        b"width\t4\nheight  2\nmap\n.GS@\nOTW.\n",
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, content):
    (tmp_path / "a.map").write_bytes(content)
    assert read_map(tmp_path / "a.map").tolist() == [[0, 0, 0, 1], [1, 1, 1, 0]]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (CLEAN, "", "needs a line 'height N'"),
        ("width 4", "width 99999", "from 1 to 1024"),
        ("width 4", "width 4\nwidth 5", "line 4: a second, different width"),
        ("map\n", "", "line 4: expected"),
        ("OTW.", "OT#.", "line 6: '#' is neither free"),
        ("OTW.", "OTW", "line 6: 3 cells, but the width is 4"),
        ("OTW.\n", "", "1 rows, but the height is 2"),
        ("OTW.", "OTW.\n....", "line 7: more rows"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(tmp_path, old, new, complaint):
    (tmp_path / "a.map").write_text(CLEAN.replace(old, new))
    with pytest.raises(ValueError, match=complaint):
        read_map(tmp_path / "a.map")


def test_agents_play_in_the_largest_part_of_the_map(tmp_path):
    path = write_map(tmp_path, [".@...", ".@..."])
    env = pathfinding(map=path, agents=5)
    for seed in range(20):
        env.reset(seed=seed)
        assert walls_of(env).tolist() == [[False, True, False, False, False]] * 2
        assert all(column > 1 for places in places_of(env) for _, column in places)
    with pytest.raises(ValueError, match="at most 5 on this map"):
        pathfinding(map=path, agents=6)
