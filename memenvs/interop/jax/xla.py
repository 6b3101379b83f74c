"""XLA's foreign function interface (FFI), spoken by Numba so that no C compiler is needed.

The records below are the leading fields of the structs in jaxlib's xla/ffi/api/c_api.h, with a
pointer as an int64. Before adding a version to KNOWN_VERSIONS, compare them with its header.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import jax
import numba
import numpy as np
from numba import carray, types

from memenvs.engine import loops
from memenvs.engine.compiler import compile_loop
from memenvs.engine.state import Array
from memenvs.interop.jax import kernel
from memenvs.interop.jax.addresses import address_of, call_c, caller, pointer
from memenvs.interop.jax.kernel import call_work

KNOWN_VERSIONS = [(0, minor) for minor in range(1, 7)]
KNOWN_JAX = "jax>=0.6,<0.13"


def _struct(*fields: tuple[str, Any]) -> np.dtype[Any]:
    return np.dtype(list(fields), align=True)


_WORD, _INT = np.int64, np.int32
_HEAD = (("struct_size", _WORD), ("extension_start", _WORD))
_VERSION = _struct(*_HEAD, ("major", _INT), ("minor", _INT))
_LIST = _struct(*_HEAD, ("length", _WORD), ("types", _WORD), ("items", _WORD))
_ATTRIBUTES = _struct(*_HEAD, *((name, _WORD) for name in ("length", "types", "names", "items")))
FRAME = _struct(
    *_HEAD,
    *(("api", _WORD), ("context", _WORD), ("stage", _INT)),
    *(("inputs", _LIST), ("outputs", _LIST), ("attributes", _ATTRIBUTES)),
)
BUFFER = _struct(*_HEAD, ("kind", _INT), ("address", _WORD), ("rank", _WORD), ("dims", _WORD))
SCALAR = _struct(("kind", _INT), ("address", _WORD))
API = _struct(*_HEAD, ("version", _VERSION), ("internal_api", _WORD), ("create_error", _WORD))
ERROR = _struct(*_HEAD, ("message", _WORD), ("code", _INT))
EXTENSION = _struct(("struct_size", _WORD), ("kind", _INT), ("next", _WORD), ("metadata", _WORD))
METADATA = _struct(("struct_size", _WORD), ("version", _VERSION), ("traits", _INT))
METADATA_EXTENSION, INVALID_ARGUMENT = 1, 3
VERSION_SIZE, ERROR_SIZE = _VERSION.itemsize, ERROR.itemsize

# What `serve` needs for one target: the interface's version, and addresses.
TARGET = _struct(
    *((name, _WORD) for name in ("major", "minor", "work", "plan")),
    *((name, _WORD) for name in ("bad_action", "bad_limit", "raised")),  # messages
)
SERVE = types.int64(types.int64, types.int64)
call_serve = caller(SERVE)

_kept: dict[str, Any] = {}  # XLA cannot forget a target, so all that one refers to must live on


def interface_version() -> tuple[int, int]:
    """The version that this jaxlib speaks, from its header. RuntimeError if we do not know it."""
    header = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h")
    text = header.read_text("utf-8") if header.is_file() else ""
    found = re.findall(r"^#define XLA_FFI_API_(?:MAJOR|MINOR) (\d+)", text, re.MULTILINE)
    if tuple(map(int, found)) not in KNOWN_VERSIONS:
        first, *_, last = (f"{major}.{minor}" for major, minor in KNOWN_VERSIONS)
        version = f"version {'.'.join(found)}" if found else f"a version that is not in {header}"
        raise RuntimeError(
            f"memenvs knows versions {first} to {last} of XLA's foreign function interface, and "
            f'JAX {jax.__version__} has {version}; update memenvs, or run pip install "{KNOWN_JAX}"'
        )
    return int(found[0]), int(found[1])


def register(name: str, work: int, plan: Array, messages: list[str]) -> str:
    """Let XLA call the kernel at `work` with this plan. Returns the name for `ffi_call`."""
    texts = [np.frombuffer(message.encode() + b"\0", np.uint8) for message in messages]
    addresses = (array.ctypes.data for array in (plan, *texts))
    target = np.array((*interface_version(), work, *addresses), TARGET)
    serving, at = address_of(compile_loop(serve, "jax", {}), SERVE), target.ctypes.data
    # Addresses differ from run to run. In here, they stay out of JAX's compilation cache.
    handler = numba.cfunc(types.int64(types.int64))(lambda frame: call_serve(serving, (frame, at)))
    while name in _kept:  # a task was registered again, with rules that no digest tells apart
        name += "_again"
    _kept[name] = handler, target, plan, texts
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(handler.ctypes), platform="cpu")
    return name


def serve(frame_address: int, target_address: int) -> int:
    """Answer one call from XLA. Returns the address of an error, or 0."""
    frame = carray(pointer(frame_address), 1, FRAME)[0]
    target = carray(pointer(target_address), 1, TARGET)[0]
    if frame.extension_start:
        extension = carray(pointer(frame.extension_start), 1, EXTENSION)[0]
        if extension.kind == METADATA_EXTENSION:  # XLA only asks which version we speak
            metadata = carray(pointer(extension.metadata), 1, METADATA)[0]
            metadata.version.struct_size, metadata.version.extension_start = VERSION_SIZE, 0
            metadata.version.major, metadata.version.minor = target.major, target.minor
            metadata.traits = 0
            return 0

    inputs = carray(pointer(frame.inputs.items), frame.inputs.length, np.int64)
    outputs = carray(pointer(frame.outputs.items), frame.outputs.length, np.int64)
    buffers = np.empty(len(inputs) + len(outputs), np.int64)
    for index in range(len(buffers)):
        buffer = inputs[index] if index < len(inputs) else outputs[index - len(inputs)]
        buffers[index] = carray(pointer(buffer), 1, BUFFER)[0].address
    first, count = carray(pointer(inputs[0]), 1, BUFFER)[0], 1
    for extent in carray(pointer(first.dims), first.rank - 1, np.int64):  # the axes of `vmap`
        count *= extent
    attribute = carray(pointer(carray(pointer(frame.attributes.items), 1, np.int64)[0]), 1, SCALAR)
    operation = carray(pointer(attribute[0].address), 1, np.int64)[0]
    status = call_work(target.work, (target.plan, operation, count, buffers))
    if status >= 0:
        return 0

    request = np.empty(1, ERROR)
    error = request[0]
    error.struct_size, error.extension_start, error.code = ERROR_SIZE, 0, INVALID_ARGUMENT
    if status == loops.BAD_ACTION:
        error.message = target.bad_action
    else:
        error.message = target.bad_limit if status == kernel.BAD_LIMIT else target.raised
    created: int = call_c(carray(pointer(frame.api), 1, API)[0].create_error, request)
    return created
