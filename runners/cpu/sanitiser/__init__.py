"""Happens-before, definedness and bounds. docs/cpu-runner.md states the rules."""
