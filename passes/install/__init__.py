"""Putting the passes into TileLang and taking them out again."""
