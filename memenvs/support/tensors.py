"""Tensors on disk, as safetensors files with a checksum. Reading them never unpickles."""

from __future__ import annotations

import hashlib
import json
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from memenvs.support.files import check_format, write_atomically
from memenvs.support.migrations import newest, upgraded

Tensors = dict[str, Tensor]


def write_tensors(path: Path, tensors: Mapping[str, Tensor], notes: Mapping[str, Any]) -> None:
    """Write tensors atomically, with `notes` as JSON in the file's header."""
    copies = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
    noted = {"format_version": newest("tensors"), **notes}
    header = {"memenvs": json.dumps(noted | {"checksum": _checksum(copies, noted)})}
    write_atomically(path, safetensors.torch.save(copies, header))


def read_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    """What `write_tensors` wrote. The notes gain the file's checksum."""
    if not path.is_file():
        raise ValueError(f"{path.parent} has no {path.name}")
    try:
        with safetensors.safe_open(path, "pt") as file:
            notes = dict(json.loads((file.metadata() or {}).get("memenvs", "{}")))
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    check_format(notes, newest("tensors"), path)
    stored = notes.pop("checksum", None)
    checksum = _checksum(tensors, notes)
    if (stored or notes["format_version"] > 1) and stored != checksum:
        raise ValueError(f"{path} is damaged: its content does not match its checksum")
    return tensors, upgraded("tensors", notes | {"checksum": checksum, "names": [*tensors]}, path)


def _checksum(tensors: Tensors, notes: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(notes, sort_keys=True).encode())
    digest.update(safetensors.torch.save(tensors))
    return digest.hexdigest()


def save_tree(path: Path, tree: Any) -> None:
    """Write dictionaries, lists and tuples of tensors, arrays, numbers, strings and None."""
    outline, tensors = outline_tree(tree)
    write_tensors(path, tensors, {"tree": outline})


def outline_tree(tree: Any) -> tuple[Any, Tensors]:
    """A tree as JSON that names its tensors. TypeError for a part that would not read back."""
    tensors: Tensors = {}

    def outline(node: Any) -> Any:
        if isinstance(node, Tensor | np.ndarray):
            name = str(len(tensors))
            tensors[name] = node if isinstance(node, Tensor) else torch.tensor(node)
            return {"tensor" if isinstance(node, Tensor) else "array": name}
        if type(node) in (dict, OrderedDict):  # as pairs, since JSON's keys are strings
            return {"dict": [[outline(key), outline(value)] for key, value in node.items()]}
        if isinstance(node, list | tuple):
            return {"list" if isinstance(node, list) else "tuple": [outline(n) for n in node]}
        node = node.item() if isinstance(node, np.generic) else node
        if not isinstance(node, int | float | str | None):
            raise TypeError(f"a {type(node).__name__} cannot be stored")
        return node

    return outline(tree), tensors


def load_tree(path: Path, device: torch.device | str = "cpu") -> Any:
    """What `save_tree` wrote."""
    tensors, notes = read_tensors(path)

    def build(node: Any) -> Any:
        match node:
            case {"tensor": name}:
                return tensors[name].to(device)
            case {"array": name}:
                return tensors[name].numpy()
            case {"dict": pairs}:
                return {build(key): build(value) for key, value in pairs}
            case {"list": items}:
                return [build(item) for item in items]
            case {"tuple": items}:
                return tuple(build(item) for item in items)
        return node

    return build(notes["tree"])


def tensor_bytes(tensors: Iterable[Tensor]) -> int:
    """The memory that these tensors take."""
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors)
