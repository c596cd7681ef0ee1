"""Executing sm_120a PTX on the CPU, with a sanitiser."""

from runners.cpu.limits import Limits
from runners.cpu.runner import run
from runners.cpu.sanitiser.refills import UNFENCED_REFILL

__all__ = ["UNFENCED_REFILL", "Limits", "run"]
