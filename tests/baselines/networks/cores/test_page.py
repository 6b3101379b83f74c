import inspect
from pathlib import Path

from memenvs.baselines.config.settings import Settings
from memenvs.baselines.cores import CORES
from memenvs.baselines.networks.block import mixers_in, stacked

PAGE = Path(__file__).parents[4] / "docs" / "cores.md"


def test_the_table_of_cores_has_their_options_and_sizes():
    lines = PAGE.read_text().splitlines()
    for name, kind in CORES.items():
        row = next(line for line in lines if line.startswith(f"| `{name}` |"))
        (core,) = mixers_in(stacked(kind, 64, {}, Settings()))
        options = list(inspect.signature(kind).parameters.values())[2:]
        assert [cell.strip() for cell in row.split("|")[3:6]] == [
            " ".join(f"`{one.name}={one.default}`" for one in options if one.name != "layers"),
            f"{sum(weight.numel() for weight in core.parameters()):,}",
            f"{sum(part.numel() for part in core.initial_state(1)):,}",
        ]
