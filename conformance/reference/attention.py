"""Inputs and outputs for NVFP4 attention, and for each of its two products."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.reference.nvfp4 import E2M1, GROUP, UE4M3, scaled, sums_exactly
from conformance.reference.seeded import random_bytes, random_scales
from conformance.reference.softmax import P_RANGE, TILE, quantised_attention
from conformance.reference.storage import scale_bytes, scale_words, unpack_nibbles

Arrays = dict[str, NDArray[Any]]


def operand_values(inputs: Mapping[str, Any], name: str, head: int) -> NDArray[Any]:
    """One head of Q, K or V in float64, as stored."""
    return scaled(unpack_nibbles(inputs[name][head]), scale_bytes(inputs["S" + name][head]))


def stored_rows(keys: int) -> NDArray[Any]:
    """The row of K, and the entry of Bias, that holds each key: within 32, two base-4 digits change places."""
    return np.arange(keys).reshape(-1, 4, 4, 2).swapaxes(1, 2).ravel()


@dataclass(frozen=True)
class Attention:
    """O = softmax((Q @ K.T + Bias) / sqrt(dim)) @ V, with the probabilities quantised to NVFP4.

    K, V and Bias are padded to whole tiles with data that must not reach the result. V is stored transposed. Bias,
    the correction for a mean taken out of Q, has a row for each block of 128 queries.
    """

    seed: str
    heads: int
    queries: int
    keys: int
    dim: int
    causal: bool = False

    def __post_init__(self) -> None:
        if min(self.heads, self.queries, self.keys) < 1 or self.dim not in (64, 128):
            raise ValueError(f"{self.seed}: sizes must be positive, and the head dimension 64 or 128")
        if self.causal and self.queries != self.keys:
            raise ValueError(f"{self.seed}: causal attention needs as many queries as keys")

    @property
    def blocks(self) -> int:
        return -(-self.queries // TILE)

    @property
    def tiles(self) -> int:
        return -(-self.keys // TILE)

    def inputs(self) -> Arrays:
        """Scores are exact. By row, their spread runs from nearly flat to so peaked that scales of P underflow."""
        padded = self.tiles * TILE
        bias = random_bytes(f"{self.seed}/Bias", self.heads, self.blocks, padded) / 8 - 16
        return {
            **self._operand("Q", self.queries, self.dim, (-3, -1)),
            **self._operand("K", padded, self.dim, (-2, -2)),
            **self._operand("V", self.dim, padded, (-2, 2)),
            "Bias": bias.astype(np.float32),
        }

    def reference(self, inputs: Mapping[str, Any]) -> Arrays:
        return {"O": self.solve(inputs)[0]}

    def solve(self, inputs: Mapping[str, Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """O before it is rounded to bfloat16, and how far from each element a right kernel can be at that point."""
        heads = [[self.block(inputs, head, block) for block in range(self.blocks)] for head in range(self.heads)]
        out, bound = (np.array([np.concatenate([block[part] for block in head]) for head in heads]) for part in (0, 1))
        return out, bound

    def block(self, inputs: Mapping[str, Any], head: int, block: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """`solve` for 128 queries of one head."""
        scores = self.scores(inputs, head, block)[:, stored_rows(self.tiles * TILE)]
        query, key = np.indices(scores.shape)
        hidden = (key >= self.keys) | (self.causal & (key > block * TILE + query))
        seen = TILE * (block + 1 if self.causal else self.tiles)
        logits = np.where(hidden, -np.inf, scores * np.log2(np.e) / np.sqrt(self.dim))
        return quantised_attention(logits[:, :seen], operand_values(inputs, "V", head).T[:seen])

    def scores(self, inputs: Mapping[str, Any], head: int, block: int) -> NDArray[Any]:
        """Q @ K.T + Bias for 128 queries, by stored row of K."""
        q = operand_values(inputs, "Q", head)[block * TILE : (block + 1) * TILE]
        scores: NDArray[Any] = q @ operand_values(inputs, "K", head).T + inputs["Bias"][head, block]
        return scores

    def is_exact(self, inputs: Mapping[str, Any]) -> bool:
        """Whether the first product, Bias included, meets the exactness condition."""
        for head, block in np.ndindex(self.heads, self.blocks):
            q = operand_values(inputs, "Q", head)[block * TILE : (block + 1) * TILE]
            k = np.column_stack([operand_values(inputs, "K", head), inputs["Bias"][head, block]])
            if not sums_exactly(np.column_stack([q, np.ones(len(q))]), k):
                return False
        return True

    def _operand(self, name: str, rows: int, k: int, shifts: tuple[int, int]) -> Arrays:
        packed = random_bytes(f"{self.seed}/{name}", self.heads, rows, k // 2)
        scales = random_scales(f"{self.seed}/S{name}", self.heads * rows, k // GROUP, shifts)
        return {name: packed, "S" + name: scale_words(scales).reshape(self.heads, rows, -1)}


@dataclass(frozen=True)
class FirstProduct(Attention):
    """S = Q @ K.T + Bias, padding included."""

    def inputs(self) -> Arrays:
        return {name: array for name, array in super().inputs().items() if name not in ("V", "SV")}

    def reference(self, inputs: Mapping[str, Any]) -> Arrays:
        heads = [[self.scores(inputs, head, block) for block in range(self.blocks)] for head in range(self.heads)]
        return {"S": np.array([np.concatenate(head) for head in heads], np.float32)}


@dataclass(frozen=True)
class SecondProduct(Attention):
    """O = 2688 P @ V, where quantising 2688 P gives back the NVFP4 values that it was made from."""

    def inputs(self) -> Arrays:
        padded = self.tiles * TILE
        p = self.probabilities().reshape(self.heads, self.queries, padded) / P_RANGE
        return {"P": p.astype(np.float32), **self._operand("V", self.dim, padded, (-2, 2))}

    def probabilities(self) -> NDArray[Any]:
        """2688 P. Each group of 16 holds a 6, so its scale can be recovered, except one in ten that is all zero."""
        rows, groups = self.heads * self.queries, self.tiles * TILE // GROUP
        codes = random_bytes(f"{self.seed}/P", rows, groups, GROUP) % 8
        np.put_along_axis(codes, random_bytes(f"{self.seed}/six", rows, groups, 1) % GROUP, 7, axis=2)
        scales = UE4M3[random_scales(f"{self.seed}/SP", rows, groups)]
        scales[random_bytes(f"{self.seed}/zero", rows, groups) % 10 == 0] = 0
        values: NDArray[Any] = (E2M1[codes] * scales[..., None]).reshape(self.heads, self.queries, -1)
        return values

    def reference(self, inputs: Mapping[str, Any]) -> Arrays:
        p = np.round(inputs["P"].astype(np.float64) * P_RANGE * 1024) / 1024
        out = [p[head] @ operand_values(inputs, "V", head).T for head in range(self.heads)]
        return {"O": np.array(out, np.float32)}

    def is_exact(self, inputs: Mapping[str, Any]) -> bool:
        p = self.probabilities()
        return all(sums_exactly(p[head], operand_values(inputs, "V", head)) for head in range(self.heads))
