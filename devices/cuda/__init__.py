"""NVIDIA GPUs: CuPy for arrays, generated CUDA C for fused kernels, and cuBLAS for products."""
