"""Checks on built code. They need no TileLang and run nothing."""

from conformance.checks.registry import CHECKS, run_checks

__all__ = ["CHECKS", "run_checks"]
