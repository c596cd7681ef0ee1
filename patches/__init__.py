"""Fixes to TileLang that upstream can merge, and the run that puts each before the gate."""
