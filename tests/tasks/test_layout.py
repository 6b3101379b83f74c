from pathlib import Path

import memenvs.tasks
from memenvs import registry

TASKS = Path(memenvs.tasks.__file__).parent
FAMILIES = (*registry.FAMILIES, "probe", "skill", "multiagent")
IDS = [each for family in FAMILIES for each in registry.ids(family)]


def test_a_task_is_one_short_file_or_a_folder_with_fixed_names():
    for entry in map(registry.entry, IDS):
        module = entry.task.removeprefix("memenvs.tasks.").removesuffix(":TASK")
        home = TASKS.joinpath(*module.split("."))
        if entry.version:
            assert home.name.rpartition("_")[2] == f"v{entry.version}"
        elif home.is_dir():
            names = {path.stem for path in home.glob("*.py")}
            assert names >= {"__init__", "rules", "players", "words", "picture"}, entry.id
        else:
            assert len(home.with_suffix(".py").read_text().splitlines()) <= 430, entry.id
            assert not list(home.parent.glob(f"{home.name}_[!v]*.py")), entry.id
