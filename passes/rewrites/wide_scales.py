"""Lets shared scales be loaded for several K atoms at once, where there are registers to hold them."""

from typing import Any

from passes.emitter import marks, nodes
from passes.rewrites.pressure import spare_registers
from passes.rewrites.sites import Function, edited, gemms, replace


def widen_scale_loads(function: Function, target: Any) -> Function:
    """Grant each operand half of the spare registers. With none, only regroupings that cost none are made."""
    changes = {}
    for site in gemms(function):
        if nodes.is_shared(site.node.sfaRegion.buffer) or nodes.is_shared(site.node.sfbRegion.buffer):
            granted = max(spare_registers(function, site, target), 0) // 2
            changes[site.stmt] = edited(site.stmt, {marks.SCALE_REGISTERS: granted})
    return replace(function, changes)
