"""Retargeting SM120 PTX to Hopper, with only the missing instructions replaced."""

from runners.gpu.hopper import conversions, mma, scheduling, splits  # noqa: F401  (they register replacements)
from runners.gpu.hopper.rewrite import retarget

__all__ = ["retarget"]
