"""Carrying built cases to a machine with a GPU. Reading and replaying an archive need only NumPy and cuda-bindings."""
