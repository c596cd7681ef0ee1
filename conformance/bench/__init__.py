"""Timing the stock passes against the patched ones on a GPU."""
