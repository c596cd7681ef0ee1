"""Users' arrays and tensors, checked against a kernel's parameters."""

import bisect
import io
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from conformance import dtypes
from conformance.build.plan import Expr, Parameter, Scalar, evaluate, symbols
from conformance.case import Array, Data, Tolerance


class DataError(ValueError):
    """Inputs or expected outputs do not fit the kernel. The message names the parameter."""


def is_tensor(value: Any) -> bool:
    return any(base.__module__ == "torch" and base.__name__ == "Tensor" for base in type(value).__mro__)


def raw_array(name: str, value: Any) -> tuple[Array, str]:
    """`value` in its storage type, and the name of its own type."""
    if is_tensor(value):
        import torch

        dtype = str(value.dtype).removeprefix("torch.")
        holder = getattr(torch, str(dtypes.storage(dtype)))
        return value.detach().cpu().view(holder).numpy(), dtype.removesuffix("_x2")
    if not isinstance(value, np.ndarray):
        raise DataError(f"{name} must be a NumPy array or a torch tensor, not {type(value).__name__}")
    dtype = value.dtype.name
    if dtypes.is_native(dtype):
        return value.astype(dtype, copy=False), dtype
    if "float" not in dtype and "int" not in dtype:
        raise DataError(f"{name} has dtype {value.dtype}, which no kernel takes")
    stored = value.view(dtypes.storage(dtype))
    if dtypes.bits(dtype) == 4:  # ml_dtypes keeps one element a byte
        if not stored.ndim or stored.shape[-1] % 2:
            raise DataError(f"{name} has shape {stored.shape}; 4-bit rows must have an even length")
        stored = (stored[..., 0::2] & 15) | (stored[..., 1::2] << 4)
    return stored, dtype


def stored_array(parameter: Parameter, value: Any, role: str = "input") -> Array:
    """`value` in the parameter's storage type. Types that NumPy lacks may also come as integers holding their bits."""
    stored, given = raw_array(f"{role} {parameter.name}", value)
    wanted, holder = parameter.dtype, dtypes.storage(parameter.dtype)
    as_bits = not dtypes.is_native(wanted) and given in (holder.name, holder.name.removeprefix("u"))
    if dtypes.canonical(given) != dtypes.canonical(wanted) and not as_bits:
        alternative = "" if dtypes.is_native(wanted) else f" (or its bits as {holder.name})"
        raise DataError(f"{role} {parameter.name} has dtype {given}, but the kernel declares {wanted}{alternative}")
    return stored.view(holder)


def scalar(name: str, dtype: str, value: Any) -> Scalar:
    if getattr(value, "shape", None) == ():
        value = value.item()
    if "float" in dtype and isinstance(value, numbers.Real):
        return float(value)
    if not isinstance(value, numbers.Integral):
        raise DataError(f"input {name} must be a scalar of type {dtype}, not {type(value).__name__}")
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if not low <= int(value) <= high:
        raise DataError(f"input {name} is {value}, which does not fit {dtype}")
    return int(value)


def checked_inputs(parameters: Sequence[Parameter], inputs: Mapping[str, Any]) -> dict[str, Array | Scalar]:
    """Inputs in their storage types. Besides parameters, they may name dynamic sizes."""
    by_name = {parameter.name: parameter for parameter in parameters}
    sizes = dynamic_sizes(parameters)
    checked: dict[str, Array | Scalar] = {}
    for name, value in inputs.items():
        parameter = by_name.get(name) or (Parameter(name, "int64") if name in sizes else None)
        if parameter is None:
            raise DataError(f"input {name} is not a parameter of the kernel, which takes {', '.join(by_name)}")
        is_scalar = parameter.shape is None
        checked[name] = scalar(name, parameter.dtype, value) if is_scalar else stored_array(parameter, value)
    return checked


def dynamic_sizes(parameters: Sequence[Parameter]) -> set[str]:
    return {name for parameter in parameters for size in parameter.shape or () for name in symbols(size)}


def bind(parameters: Sequence[Parameter], data: Data, complete: bool = True) -> dict[str, Scalar]:
    """The value of every scalar and dynamic size, once each array's shape is seen to agree with them."""
    known = {name: value for name, value in data.inputs.items() if not isinstance(value, np.ndarray)}
    arrays = [
        (role, parameter, array)
        for role, given in (("input", data.inputs), ("expected output", data.expected))
        for parameter in parameters
        if isinstance(array := given.get(parameter.name), np.ndarray)
    ]
    equations = [pair for _, parameter, array in arrays for pair in _equations(parameter, array)]
    for _ in equations:  # each round may free the next
        for size, extent in sorted(equations, key=lambda pair: not isinstance(pair[0], str)):
            if len(unknown := symbols(size) - set(known)) == 1:
                known.update(_solve(size, unknown.pop(), extent, known))
    missing = {parameter.name for parameter in parameters if parameter.shape is None} - set(known)
    if missing:
        raise DataError(f"no value is given for the scalar {', '.join(sorted(missing))}")
    for role, parameter, array in arrays:
        _check_shape(role, parameter, array, known)
    if complete and (missing := dynamic_sizes(parameters) - set(known)):
        raise DataError(f"no input fixes the dynamic size {', '.join(sorted(missing))}; give it as a scalar input")
    return known


def _logical_shape(parameter: Parameter, array: Array) -> tuple[int, ...]:
    # With a tolerance, a packed output's reference comes as plain floats.
    packed = dtypes.per_item(parameter.dtype) if array.dtype == np.uint8 else 1
    return (*array.shape[:-1], array.shape[-1] * packed) if array.ndim else ()


def _equations(parameter: Parameter, array: Array) -> list[tuple[Expr, int]]:
    shape = parameter.shape or ()
    pairs = zip(shape, _logical_shape(parameter, array), strict=True) if len(shape) == array.ndim else ()
    return [(size, extent) for size, extent in pairs if symbols(size)]


def _solve(size: Expr, name: str, extent: int, known: Mapping[str, Scalar]) -> dict[str, int]:
    """The least value of `name` that makes `size` reach `extent`; sizes grow with their symbols."""
    return {name: bisect.bisect_left(range(1 << 40), extent, key=lambda value: evaluate(size, {**known, name: value}))}


def _check_shape(role: str, parameter: Parameter, array: Array, known: Mapping[str, Scalar]) -> None:
    shape = tuple(size if symbols(size) - set(known) else evaluate(size, known) for size in parameter.shape or ())
    if _logical_shape(parameter, array) == shape:
        return
    message = f"{role} {parameter.name} has shape {array.shape}, but the kernel declares {shape}"
    if dtypes.per_item(parameter.dtype) > 1 and all(isinstance(size, int) for size in shape):
        if dtypes.stored_shape(parameter.dtype, shape) == array.shape:
            return
        message += f", which is {dtypes.stored_shape(parameter.dtype, shape)} when packed"
    raise DataError(message)


def pack_data(data: Data) -> bytes:
    arrays: dict[str, Any] = {
        f"{'input' if isinstance(value, np.ndarray) else 'scalar'}.{name}": value for name, value in data.inputs.items()
    }
    arrays |= {f"expected.{name}": value for name, value in data.expected.items()}
    if data.tolerance:
        arrays |= {"tolerance.rtol": data.tolerance.rtol, "tolerance.atol": data.tolerance.atol}
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    return packed.getvalue()


def unpack_data(packed: bytes) -> Data:
    groups: dict[str, dict[str, Any]] = {"input": {}, "scalar": {}, "expected": {}, "tolerance": {}}
    with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
        for key in arrays.files:
            group, _, name = key.partition(".")
            array = arrays[key]
            groups[group][name] = array.item() if group in ("scalar", "tolerance") and not array.ndim else array
    tolerance = Tolerance(**groups["tolerance"]) if groups["tolerance"] else None
    return Data(groups["input"] | groups["scalar"], groups["expected"], tolerance)
