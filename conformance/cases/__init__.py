"""The case families. Each has a function `cases()`, which imports neither TileLang nor torch."""
