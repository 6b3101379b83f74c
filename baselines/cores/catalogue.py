"""The built-in cores by name, and finding the class that a user means."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType

from torch import nn

from memenvs.baselines.cores.lstm import LSTM
from memenvs.baselines.cores.mlp import MLP
from memenvs.baselines.cores.transformer import Transformer
from memenvs.engine.plugins import load_named
from memenvs.registry import suggestion

CORES: Mapping[str, type[nn.Module]] = MappingProxyType(
    {
        "mlp": MLP,
        "lstm": LSTM,
        "transformer": Transformer,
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
