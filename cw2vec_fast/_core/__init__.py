"""The compiled extension modules, and the selection of a SIMD kernel for this CPU."""

import importlib
import os
from functools import cache
from types import ModuleType

from cw2vec_fast.errors import Cw2vecError


def get_kernel_name() -> str:
    """Return the value of CW2VEC_KERNEL or, if it is unset, the fastest supported kernel.

    Raises:
        Cw2vecError: This build or this CPU does not support the kernel in CW2VEC_KERNEL.
    """
    from cw2vec_fast._core.probe import get_supported_kernels

    supported = get_supported_kernels()
    name = os.environ.get("CW2VEC_KERNEL") or supported[0]
    if name not in supported:
        raise Cw2vecError(
            f"CW2VEC_KERNEL must be one of {', '.join(supported)} on this build and CPU, "
            f"got {name!r}"
        )
    return name


def load_kernel() -> ModuleType:
    """Import the kernel that `get_kernel_name` selects. kernel_portable.pyi is its interface."""
    return _import_kernel(os.environ.get("CW2VEC_KERNEL"))


@cache  # Every parallel task loads the kernel, and holds the GIL meanwhile.
def _import_kernel(_requested_name: str | None) -> ModuleType:
    return importlib.import_module(f"{__name__}.kernel_{get_kernel_name()}")
