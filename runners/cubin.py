"""Counting SASS opcodes in a cubin without starting a disassembler.

A cubin is an ELF file with one `.text.NAME` section per kernel. From Volta on, an instruction takes 16 bytes and its
low 12 bits are the opcode. NVIDIA does not document the values; the tests hold them to what cuobjdump prints.
"""

import struct

import numpy as np

_OPCODES = {"LDL": 0x983, "STL": 0x387, "USETMAXREG": 0x9C8}
_INSTRUCTION_BYTES = 16


class CubinError(ValueError):
    """The bytes are not a cubin, or hold no code for the kernel."""


def count_opcodes(cubin: bytes, entry: str) -> dict[str, int]:
    """How many LDL, STL and USETMAXREG instructions the kernel `entry` has, the functions it calls included."""
    text = machine_code(cubin, entry)
    if len(text) % _INSTRUCTION_BYTES:
        raise CubinError(f"the code of {entry} is not made of {_INSTRUCTION_BYTES}-byte instructions")
    opcodes = np.frombuffer(text, "<u2")[:: _INSTRUCTION_BYTES // 2] & 0xFFF
    return {name: int(np.count_nonzero(opcodes == opcode)) for name, opcode in _OPCODES.items()}


def machine_code(cubin: bytes, entry: str) -> bytes:
    return section(cubin, f".text.{entry}")


def section(cubin: bytes, name: str) -> bytes:
    if not cubin.startswith(b"\x7fELF\x02\x01"):
        raise CubinError("the cubin is not a 64-bit ELF file")
    try:
        table, stride, count, names_index = struct.unpack_from("<Q10xHHH", cubin, 0x28)
        sections = [struct.unpack_from("<I20xQQ", cubin, table + index * stride) for index in range(count)]
        names = sections[names_index][1]
    except (struct.error, IndexError):
        raise CubinError("the cubin is cut short") from None
    for name_offset, start, size in sections:
        if cubin.startswith(name.encode() + b"\0", names + name_offset):
            return cubin[start : start + size]
    raise CubinError(f"the cubin has no section {name}")
