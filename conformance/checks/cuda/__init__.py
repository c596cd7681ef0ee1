"""Reading the CUDA that TileLang generates: a small, regular subset of C++."""
