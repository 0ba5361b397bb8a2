"""A pytest plug-in: kernels are printed as for AVX-512, and LLVM splits their vectors."""

from paddle.devices.cpu import jit

jit.FEATURES |= {"avx512f"}
