"""Bundles, and the runners that execute them. Nothing here needs TileLang."""
