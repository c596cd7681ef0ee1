"""Probes from one-line templates, each run on every lane's own operands.

    "<add,sub><,.sat>.s32 T, T, T"

Angle brackets list alternatives. An operand word that names a type or a `values.column` becomes a fresh register: a
result in the first operand, an input elsewhere. `T` is the instruction's last type and `R` its first; `s8/32` is an s8
in a 32-bit register. Anything else stays as written. `;` joins statements that must follow each other, and
`[%own_global]` and `[%own_shared]` are 16 bytes that belong to the lane.
"""

import itertools
import re

import numpy as np

from runners.formats import FORMATS
from tests.runners.instructions.probe import Answer, Probe
from tests.runners.instructions.values import column

LANES = 256

_TYPE = r"(?:pred|[bsuf]\d+|[bt]f\d+|u?e\dm\d)(?:x2)?"
_WORD = re.compile(rf"(?<![%\w])((?:[a-z]+_)?(?:{_TYPE}|T|R)|count|small|angle)(?:/(\d+))?\b")


def expand(template):
    pieces = re.split(r"<([^<>]*)>", template)
    options = [piece.split(",") if i % 2 else [piece] for i, piece in enumerate(pieces)]
    return ["".join(choice) for choice in itertools.product(*options)]


def _bits(kind):
    if kind.endswith("x2"):
        return 8 if kind == "e2m1x2" else 2 * _bits(kind[:-2])
    return 32 if kind == "pred" else max(FORMATS[kind].bits if kind in FORMATS else int(kind[1:]), 8)


class _Kernel:
    def __init__(self, lanes):
        self.lanes, self.lines, self.answers = lanes, [], []
        self.columns, self.source_bytes, self.result_bytes, self.registers = {}, 0, 16 * lanes, 0

    def add(self, text, tolerance):
        """The loads of all statements, then the statements, then their stores."""
        self.loads, self.stores, self.inputs, statements = [], [], [], []
        for statement in text.split(";"):
            form, operands = statement.strip().split(" ", 1)
            types = [word for word in form.split(".") if re.fullmatch(_TYPE, word)] or [""]
            operands = re.sub(r"(?<![A-Z])R\b", types[0], re.sub(r"T\b", types[-1], operands))
            results, inputs = re.fullmatch(r"(\{.*?\}|[^,]*)(.*)", operands).groups()
            alone = len(_WORD.findall(inputs)) == 1 and ";" not in text
            inputs = _WORD.sub(lambda word, alone=alone: self._input(*word.groups(), alone), inputs)
            results = _WORD.sub(lambda word: self._result(*word.groups(), text, tolerance), results)
            statements.append(f"{form} {results}{inputs};")
        self.lines += [*self.loads, *statements, *self.stores]

    def _register(self, kind, bits):
        self.registers += 1
        self.loads.append(f".reg .{'pred' if kind == 'pred' else f'b{bits}'} %v{self.registers};")
        return f"%v{self.registers}"

    def _input(self, kind, wide, alone):
        key = (f"b{wide}" if wide else kind, len(self.inputs), alone)
        values = column(*key, self.lanes)
        if key not in self.columns:
            self.columns[key], self.source_bytes = self.source_bytes, self.source_bytes + values.nbytes
        self.inputs.append(values)
        bits = 8 * values.itemsize
        register, address = self._register(kind, bits), f"[%source{bits}+{self.columns[key]}]"
        if kind == "pred":
            self.loads += [f"ld.global.b32 %r1, {address};", f"setp.ne.u32 {register}, %r1, 0;"]
        else:
            self.loads.append(f"ld.global.b{bits} {register}, {address};")
        return register

    def _result(self, kind, wide, label, tolerance):
        bits = int(wide or _bits(kind))
        register, size = self._register(kind, bits), 8 if kind == "pred" else bits
        if kind == "pred":
            self.stores.append(f"selp.u32 %r1, 1, 0, {register};")
        stored = "%r1" if kind == "pred" else register
        self.stores.append(f"st.global.b{size} [%result{size}+{self.result_bytes}], {stored};")
        element = kind.removesuffix("x2") if tolerance or kind == "f64" else f"b{size}"
        count = self.lanes * size // _bits(element)
        self.answers.append(Answer(label, self.result_bytes, count, element, tuple(self.inputs), tolerance))
        self.result_bytes += self.lanes * size // 8
        return register


def lanewise(name, *templates, lanes=None):
    """A probe of every form that the templates spell. A template may come paired with a tolerance."""
    kernel = _Kernel(lanes or LANES)
    for template in templates:
        template, tolerance = (template, None) if isinstance(template, str) else template
        for text in expand(template):
            kernel.add(text, tolerance)
    threads = min(kernel.lanes, 256)
    start = [
        ".reg .b64 %own_global;\nmad.wide.u32 %own_global, %thread, 16, %result;",
        ".reg .b32 %own_shared;\nmov.u32 %r0, %tid.x;\nmad.lo.u32 %own_shared, %r0, 16, %tile;",
        *(
            f".reg .b64 %{buffer}{bits};\nmad.wide.u32 %{buffer}{bits}, %thread, {bits // 8}, %{buffer};"
            for buffer in ("source", "result")
            for bits in (8, 16, 32, 64)
        ),
    ]
    source = np.concatenate([column(*key, kernel.lanes).view(np.uint8) for key in kernel.columns])
    body = "\n".join(start + kernel.lines)
    return Probe(name, body, source, kernel.result_bytes, threads, kernel.lanes // threads, answers=kernel.answers)
