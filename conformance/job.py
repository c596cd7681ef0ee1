"""A job: a bundle with the memory it starts from and the outputs it should produce."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from conformance import arrays, dtypes
from conformance.case import Array, Case, Data
from runners.bundle import Buffer, Bundle
from runners.outcome import POISON, Bytes, Memory

if TYPE_CHECKING:
    from conformance.build.built import Build


@dataclass(frozen=True)
class Job:
    bundle: Bundle
    memory: Memory
    data: Data


def case_data(case: Case, build: "Build") -> Data:
    return case.data() if case.data else arrays.unpack_data(build.lowered.data) if build.lowered.data else Data({})


def prepare(case: Case, build: "Build", data: Data | None = None) -> Job:
    """For a build without a failure. Raises DataError if the data does not fit the kernel."""
    data = data or case_data(case, build)
    bundle = build.bundle(arrays.bind(build.lowered.plan.parameters, data))
    return Job(bundle, initial_memory(bundle, data), data)


def initial_memory(bundle: Bundle, data: Data) -> dict[str, Bytes]:
    memory = {}
    for buffer in bundle.buffers:
        if isinstance(value := data.inputs.get(buffer.name), np.ndarray):
            memory[buffer.name] = np.full(buffer.nbytes, POISON, np.uint8)
            items(buffer, memory[buffer.name])[...] = value.view(dtypes.storage(buffer.dtype))
    return memory


def items(buffer: Buffer, raw: Bytes) -> Array:
    """A view of a buffer's bytes in its storage type and shape."""
    flat = raw.view(dtypes.storage(buffer.dtype))
    shape = dtypes.stored_shape(buffer.dtype, buffer.shape)
    packed = dtypes.per_item(buffer.dtype)
    if not buffer.strides and math.prod(shape) == flat.size:
        return flat.reshape(shape)
    if packed > 1 and (not buffer.strides or buffer.strides[-1] != 1 or any(s % packed for s in buffer.strides[:-1])):
        raise arrays.DataError(f"{buffer.name} has packed rows that do not start on whole bytes")
    steps = [stride // packed for stride in buffer.strides[:-1]] + [buffer.strides[-1]]
    return np.lib.stride_tricks.as_strided(flat, shape, [step * flat.itemsize for step in steps])
