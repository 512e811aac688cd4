"""Kernels in C++, for a CPU. XLA's programs and the host both call them; `src/` holds their code."""
