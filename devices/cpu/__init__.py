"""The CPU: NumPy for single calls, and LLVM for generated kernels."""
