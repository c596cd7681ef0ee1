"""What the kernels should compute, in NumPy alone. Nothing here is shared with the kernels or the runners."""
