"""Detect the kernels that were built and that this CPU supports."""

from functools import cache
from importlib.util import find_spec

from .simd cimport cpu_has_avx2, cpu_has_avx512


@cache
def get_supported_kernels():
    """Return the names of the usable kernels, fastest first."""
    names = ["avx512"] * cpu_has_avx512() + ["avx2"] * cpu_has_avx2() + ["portable"]
    # A multi-architecture build contains only the portable kernel.
    return [name for name in names if find_spec(f"{__package__}.kernel_{name}")]
