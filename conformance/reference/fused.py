"""Inputs and exact outputs for a GEMM with an epilogue, and perhaps a second product added to it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.reference.gemm import Product
from conformance.reference.nvfp4 import bfloat16_bits
from conformance.reference.seeded import random_bytes


@dataclass(frozen=True)
class Fused:
    """C = epilogue(A @ B.T + A @ B2.T). Each step after the exact products is one float32 operation."""

    product: Product
    second: bool = False
    epilogue: str = "none"  # "relu", or "bias", "gain" or "residual" with the input E

    def products(self) -> list[Product]:
        first = replace(self.product, bfloat16=False)
        return [first, replace(first, b=replace(first.b, name="B2"))][: 1 + self.second]

    def extra_shape(self) -> tuple[int, ...]:
        rows, columns = self.product.a.rows, self.product.b.rows
        return {"bias": (columns,), "gain": (rows,), "residual": (rows, columns)}.get(self.epilogue, ())

    def inputs(self) -> dict[str, NDArray[Any]]:
        drawn = {name: array for product in self.products() for name, array in product.inputs().items()}
        if shape := self.extra_shape():
            drawn["E"] = (random_bytes(f"{self.product.seed}/E", *shape).astype(np.float32) - 128) / 4
        return drawn

    def reference(self, inputs: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
        result: NDArray[Any] = np.add.reduce([product.reference(inputs)["C"] for product in self.products()])
        if self.epilogue == "relu":
            result = np.maximum(result, 0)
        elif self.epilogue == "gain":
            result = result * inputs["E"][:, None]
        elif self.epilogue != "none":
            result = result + inputs["E"]
        return {"C": bfloat16_bits(result) if self.product.bfloat16 else result}
