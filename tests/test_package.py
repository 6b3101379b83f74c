import ast
import graphlib
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = ("memenvs", "wrappers", "baselines")
LAYERS = [
    "support",
    "engine",
    "render",
    "tasks",
    "evaluation",
    "lifelong",
    "wrappers",
    "testing",
    "baselines",
    "interop",
    "cli",
]
BASELINE_LAYERS = [
    *("reference", "config", "language", "results", "report", "networks", "vector"),
    *("algorithms", "runs", "datasets", "lifelong", "benchmark", "exam"),
]


def installed_name(path, root=ROOT):
    parts = path.relative_to(root).parts
    return "/".join(parts if parts[0] == "memenvs" else ("memenvs", *parts))


def source_files():
    paths = [path for folder in SOURCES for path in (ROOT / folder).rglob("*")]
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]


def imported_names(path, entry_points=True):
    package = installed_name(path).split("/")[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            yield from ([*base, alias.name] for alias in node.names)
        elif entry_points and re.match(r"memenvs[\w.]*:\w", str(getattr(node, "value", ""))):
            yield node.value.partition(":")[0].split(".")  # an entry point


def upward(layers, depth):
    """Each (file, package) where a file names a package of a later layer."""
    edges = {
        (installed_name(path), here[depth], name[depth])
        for path in source_files()
        if path.suffix == ".py"
        and (here := installed_name(path).split("/"))[depth:]
        and here[depth] in layers
        for name in imported_names(path)
        if name[:depth] == here[:depth] and name[depth:] and name[depth] in layers
    }
    assert len({edge[1:] for edge in edges}) > 2 * len(layers)
    return {(file, to) for file, layer, to in edges if layers.index(to) > layers.index(layer)}


def test_imports_point_one_way():
    drawing = {("memenvs/engine/screen.py", "render"), ("memenvs/engine/views.py", "render")}
    assert upward(LAYERS, 1) == drawing
    assert not upward(BASELINE_LAYERS, 2)


def test_no_modules_import_one_another_in_a_circle():
    modules = {
        installed_name(path).removesuffix(".py").removesuffix("/__init__").replace("/", "."): path
        for path in source_files()
        if path.suffix == ".py"
    }
    graph = {}
    for name, path in modules.items():
        named = [
            [".".join(parts[:end]) for end in (len(parts), -1)]
            for parts in imported_names(path, False)
        ]
        found = {next((one for one in pair if one in modules), None) for pair in named}
        graph[name] = found - {None, name}
    graphlib.TopologicalSorter(graph).prepare()


def test_only_the_migrations_know_of_earlier_releases():
    history = re.compile(r"formerly|first.release|format 1\b", re.IGNORECASE)
    texts = [path for path in source_files() if path.suffix in (".py", ".toml")]
    assert [path.name for path in texts if history.search(path.read_text())] == ["migrations.py"]


def test_importing_the_package_loads_nothing_heavy():
    heavy = {"torch", "pygame", "numba", "memenvs.tasks"}
    program = f"import sys, memenvs; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_the_wheel_holds_every_module_and_data_file(tmp_path):
    for name in SOURCES:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {installed_name(path) for path in source_files()}
