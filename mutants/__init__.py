"""Proof that the gate can fail: faults and harmless edits, planted in a scratch copy of TileLang one at a time."""
