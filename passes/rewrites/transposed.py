"""Sends shared operands that are stored K by rows to the emitter's gather."""

from typing import Any

from passes.emitter import marks, nodes
from passes.rewrites.sites import Function, edited, gemms, replace


def gather_transposed(function: Function, target: Any) -> Function:
    """Mark each GEMM with a shared A under `transpose_A=True` or a B under `transpose_B=False`."""
    transposed = [
        site for site in gemms(function) if not site.node.transB or (site.node.transA and nodes.is_shared(site.node.a))
    ]
    return replace(function, {site.stmt: edited(site.stmt, {marks.GATHER: 1}) for site in transposed})
