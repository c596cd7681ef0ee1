"""The SM120 block-scaled GEMM lowering: from one tile operation to ldmatrix, scale packages and MMAs."""
