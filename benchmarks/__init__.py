"""Measurements. None of these is a test, and none ships in the wheel."""
