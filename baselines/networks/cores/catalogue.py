"""The built-in cores by name, and finding the class that a user means."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from torch import nn

from memenvs.baselines.config.run import RunConfig, is_own
from memenvs.baselines.networks.cores.deltanet import DeltaNet
from memenvs.baselines.networks.cores.ffm import FFM
from memenvs.baselines.networks.cores.gru import GRU
from memenvs.baselines.networks.cores.gtrxl import GTrXL
from memenvs.baselines.networks.cores.hcam import HCAM
from memenvs.baselines.networks.cores.lstm import LSTM
from memenvs.baselines.networks.cores.mamba2 import Mamba2
from memenvs.baselines.networks.cores.mingru import MinGRU
from memenvs.baselines.networks.cores.mlp import MLP
from memenvs.baselines.networks.cores.s5 import S5
from memenvs.baselines.networks.cores.shm import SHM
from memenvs.baselines.networks.cores.transformer import Transformer
from memenvs.evaluation.identity import user_code
from memenvs.support.checks import suggestion
from memenvs.support.files import PathLike
from memenvs.support.guard import CODE, differences
from memenvs.support.plugins import load_named

CORES: Mapping[str, type[nn.Module]] = MappingProxyType(
    {
        "mlp": MLP,
        "lstm": LSTM,
        "gru": GRU,
        "transformer": Transformer,
        "gtrxl": GTrXL,
        "s5": S5,
        "ffm": FFM,
        "shm": SHM,
        "mamba2": Mamba2,
        "hcam": HCAM,
        "deltanet": DeltaNet,
        "mingru": MinGRU,
    }
)


def resolve_core(core: str | type[nn.Module]) -> type[nn.Module]:
    """The class for a built-in name, a class, "my_file.py:MyCore" or "my_module:MyCore".

    The last two run the user's code: never pass a name that was read from a stored run.
    """
    if isinstance(core, str) and ":" not in core:
        if core.lower() not in CORES:
            hint = suggestion(core, CORES) or (
                f"; choose from {', '.join(CORES)}, or name your own as my_file.py:MyCore"
            )
            raise ValueError(f"unknown core {core!r}{hint}")
        return CORES[core.lower()]
    found = load_named(core) if isinstance(core, str) else core
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        what = "an instance: pass its class" if isinstance(found, nn.Module) else f"{found!r:.80}"
        raise ValueError(f"a core must be a subclass of torch.nn.Module, not {what}")
    if not callable(getattr(found, "initial_state", None)):
        raise ValueError(f"{found.__name__} needs a method initial_state(batch)")
    if found.forward is nn.Module.forward:
        raise ValueError(f"{found.__name__} needs a method forward(x, state, starts)")
    return found


def core_name(core: type[Any]) -> str:
    """A built-in core's name, or the name of the user's class."""
    return next((name for name, known in CORES.items() if known is core), core.__name__)


def as_named(core: type[Any]) -> Any:
    """As a run's record has it: a built-in core's name, or the user's class."""
    return core_name(core) if core in CORES.values() else core


def core_digests(core: type[Any]) -> dict[str, str]:
    return {} if core in CORES.values() else user_code(core=core)


def stored_core(run: RunConfig, named: Any, folder: PathLike, edited: bool = False) -> type[Any]:
    """The core of a stored run. One of the user's own is loaded only if the caller names it."""
    if named is None and not is_own(run.core):
        return resolve_core(run.core)
    if named is None:
        raise ValueError(
            f"{folder} was trained with a core of your own, and a folder never imports code; "
            f"name it with --core my_file.py:{run.agent} (in Python, core={run.agent})"
        )
    core = resolve_core(named)
    if core_name(core) != run.agent:
        raise ValueError(f"{folder} was trained with the core {run.agent}, not {core_name(core)}")
    if not edited and differences({CODE: run.code}, {CODE: core_digests(core)}):
        raise ValueError(
            f"the code of {run.agent} has changed since {folder} was trained, so its weights may "
            "play otherwise. Restore it, or accept that with edited=True (evaluate --edited)"
        )
    return core


def build_core(
    core: str | type[nn.Module], input_size: int, hidden_size: int, /, **options: Any
) -> Any:
    """Construct a core. An option that it lacks is a ValueError that names the ones it has."""
    found = resolve_core(core)
    signature = inspect.signature(found)
    try:
        signature.bind(input_size, hidden_size, **options)
    except TypeError as error:
        known = list(signature.parameters)[2:]
        for name in options:
            if name not in known:
                hint = suggestion(name, known) or f"; it has {', '.join(known) or 'none'}"
                raise ValueError(f"{found.__name__} has no option {name!r}{hint}") from None
        raise ValueError(
            f"cannot call {found.__name__}(input_size, hidden_size, **options): {error}"
        ) from None
    return found(input_size, hidden_size, **options)
