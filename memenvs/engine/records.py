"""Teach Numba to read state and dials as named fields.

A record is two pointers: to its own bytes and to the config buffer (see layout.py). Scalars lie
at fixed offsets. An array's offset and shape are read from the config at run time, which is why
turning a dial never recompiles. Arrays are handed out without an owner, so passing them between
rules costs no reference counting.
"""

from __future__ import annotations

import hashlib
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)
from numba.np.arrayobj import populate_array

TOP = "top"  # in place of a type: a record of the same type, so many bytes further on
_SCALAR_TYPES = {int: types.int64, float: types.float64, bool: types.boolean}


def scalar_type(kind: type, unsigned: bool = False) -> Any:
    """The Numba type that rules see for a scalar field."""
    return types.uint64 if unsigned else _SCALAR_TYPES[kind]


class RecordType(types.Type):
    """`fields` maps a name to its Numba type and offset (for an array, of its descriptor)."""

    def __init__(self, label: str, fields: dict[str, tuple[Any, int]], writable: bool) -> None:
        self.fields = fields
        self.writable = writable
        digest = hashlib.sha256(repr(fields).encode()).hexdigest()[:10]
        super().__init__(f"{label}_{digest}")


@register_model(RecordType)
class _RecordModel(models.StructModel):
    def __init__(self, manager: Any, record: RecordType) -> None:
        super().__init__(manager, record, [("own", types.voidptr), ("config", types.voidptr)])


@infer_getattr
class _RecordFields(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        kind = record.fields[name][0] if name in record.fields else None
        return record if kind == TOP else kind


def _pointer(context: Any, builder: Any, base: Any, offset: Any, kind: Any) -> Any:
    if isinstance(offset, int):
        offset = context.get_constant(types.int64, offset)
    address = builder.gep(base, [offset], inbounds=True)
    return builder.bitcast(address, context.get_data_type(kind).as_pointer())


def _stored(kind: Any) -> Any:
    return types.int64 if kind == types.boolean else kind


@lower_getattr_generic(RecordType)
def _get(context: Any, builder: Any, record: RecordType, value: Any, name: str) -> Any:
    kind, offset = record.fields[name]
    pointers = context.make_helper(builder, record, value)
    if kind == TOP:
        distance = builder.load(_pointer(context, builder, pointers.own, offset, types.int64))
        top = context.make_helper(builder, record)
        top.own = top.config = builder.gep(pointers.own, [distance], inbounds=True)
        return top._getvalue()
    if not isinstance(kind, types.Array):
        loaded = builder.load(_pointer(context, builder, pointers.own, offset, _stored(kind)))
        return context.cast(builder, loaded, _stored(kind), kind)
    start, *shape = (
        builder.load(_pointer(context, builder, pointers.config, offset + 8 * word, types.int64))
        for word in range(1 + kind.ndim)
    )
    size = context.get_constant(
        types.intp, context.get_abi_sizeof(context.get_data_type(kind.dtype))
    )
    strides = [size]
    for extent in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], extent))
    result = context.make_array(kind)(context, builder)
    data = _pointer(context, builder, pointers.own, start, kind.dtype)
    populate_array(result, data, shape, strides, size, meminfo=None)
    return result._getvalue()


@lower_setattr_generic(RecordType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    record, given = signature.args
    kind, offset = record.fields[name]
    if not record.writable or isinstance(kind, types.Array):
        raise TypeError(f"a rule cannot assign to {name!r}: only scalars of the state can be set")
    value = context.cast(builder, arguments[1], given, kind)
    own = context.make_helper(builder, record, arguments[0]).own
    target = _pointer(context, builder, own, offset, _stored(kind))
    builder.store(context.cast(builder, value, kind, _stored(kind)), target)


@intrinsic
def open_record(typing_context: Any, reference: Any, own: Any, config: Any) -> Any:
    """View the byte array `own` as a record of the given type."""
    record = reference.instance_type

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = context.make_helper(builder, record)
        pointers.own = context.make_array(own)(context, builder, arguments[1]).data
        pointers.config = context.make_array(config)(context, builder, arguments[2]).data
        return pointers._getvalue()

    return record(reference, own, config), generate


@intrinsic
def row(typing_context: Any, table: Any, index: Any) -> Any:
    """`table[index]` of a C-ordered array, without an owner."""
    kind = table.copy(ndim=table.ndim - 1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(table)(context, builder, arguments[0])
        _, *shape = cgutils.unpack_tuple(builder, whole.shape)
        count = context.get_constant(types.intp, 1)
        for extent in shape:
            count = builder.mul(count, extent)
        data = builder.gep(whole.data, [builder.mul(arguments[1], count)], inbounds=True)
        strides = cgutils.unpack_tuple(builder, whole.strides)[1:]
        result = context.make_array(kind)(context, builder)
        populate_array(result, data, shape, strides, whole.itemsize, meminfo=None)
        return result._getvalue()

    return kind(table, types.intp), generate


@intrinsic
def clear(typing_context: Any, target: Any) -> Any:
    """Zero a C-ordered array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(target)(context, builder, arguments[0])
        cgutils.memset(builder, whole.data, builder.mul(whole.nitems, whole.itemsize), 0)
        return context.get_dummy_value()

    return types.none(target), generate


@intrinsic
def borrow(typing_context: Any, owned: Any) -> Any:
    """The same array without an owner, so that passing it costs no atomic counting."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = context.make_array(owned)(context, builder, arguments[0])
        result.meminfo = cgutils.get_null_value(result.meminfo.type)
        return result._getvalue()

    return owned(owned), generate
