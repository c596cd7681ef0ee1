"""Small kernels over the same three tensors, each with what it means in NumPy, run on the CPU."""

from dataclasses import dataclass
from functools import partial
from textwrap import dedent, indent

import numpy as np

from conformance.model.case import Case, Data
from conformance.model.settings import Passes, Settings
from conformance.subjects import resolve
from conformance.suite import judge_all
from runners.findings import QUALITY_KINDS

UNSPECIALISED = {"tl.disable_warp_specialized": True}
INPUTS = {
    "X": np.arange(16 * 128, dtype=np.float32).reshape(16, 128) % 251,
    "Y": np.arange(16 * 128, dtype=np.float32).reshape(16, 128) % 7,
    "P": np.int32([(5 * n + 3) % 16 for n in range(64)]),
    "s": 3,
}


@dataclass(frozen=True)
class Program:
    body: str
    meaning: str = ""  # statements that do to NumPy's Y what the kernel does
    threads: int = 128
    configs: dict | None = None

    @property
    def source(self):
        return f"""\
import tilelang.language as T

PASS_CONFIGS = {self.configs or {}}


@T.prim_func
def kernel(
    X: T.Tensor((16, 128), T.float32), Y: T.Tensor((16, 128), T.float32), P: T.Tensor((64,), T.int32), s: T.int32
):
    with T.Kernel(1, threads={self.threads}):
        row = T.alloc_shared((128,), T.float32)
        tile = T.alloc_shared((8, 32), T.float32)
{indent(dedent(self.body).strip(), " " * 8)}
"""

    def case(self, name):
        names = {**INPUTS, "Y": INPUTS["Y"].copy(), "np": np}
        exec(dedent(self.meaning), names)
        return Case(name, self.source, data=partial(Data, INPUTS, {"Y": names["Y"]}))


def faults(programs, only):
    return judged([program.case(name) for name, program in programs.items()], only)


def judged(cases, only):
    """For each case, its correctness findings in words under the passes `only`; under stock if there are none."""
    passes = Passes.PATCHED if only else Passes.STOCK
    settings = Settings(resolve(None), passes, strict=False, jobs=1, only=tuple(only) or None)
    results = judge_all(cases, settings)
    return {
        result.case: [f"{each.kind}: {each.message}" for each in result.findings if each.kind not in QUALITY_KINDS]
        for result in results
    }


def outcomes(programs, *only):
    """Those findings under stock, missing proxy fences aside, and with the passes."""
    stock, repaired = faults(programs, ()), faults(programs, (*only, "release-fence"))
    return {name: ([f for f in stock[name] if not f.startswith("unfenced")], repaired[name]) for name in programs}
