"""Compile the Cython modules. pyproject.toml has the package's metadata."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

PACKAGE = "cw2vec_fast._core"
CORE_DIRECTORY = Path("cw2vec_fast/_core")
# Cython generates this module for its memoryview code, which is otherwise compiled into each one.
SHARED_MODULE = f"{PACKAGE}._cyutility"
COMMON_FLAGS = ["-g0", "-fno-wrapv", "-ffp-contract=fast"]
AVX2_FLAGS = ["-mavx2", "-mfma", "-mprfchw"]
# A module whose name ends in `_<target>` is compiled with that target's flags, on x86-64 only.
TARGET_FLAGS = {"avx2": AVX2_FLAGS, "avx512": [*AVX2_FLAGS, "-mavx512f"]}
DIRECTIVES = {
    "language_level": 3,
    "cdivision": True,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    # Plain built-in functions need less generated code. The .pyi files have their signatures.
    "binding": False,
    # docs/architecture.md lists what this requires of every module.
    "freethreading_compatible": True,
}


def create_extensions() -> list[Extension]:
    """Return the shared module, and an extension for each .pyx file that suits the platform."""
    extensions = [Extension(SHARED_MODULE, [], extra_compile_args=["-O1", *COMMON_FLAGS])]
    for source in sorted(CORE_DIRECTORY.glob("*.pyx")):
        target_flags = TARGET_FLAGS.get(source.stem.rpartition("_")[2], [])
        if target_flags and not sysconfig.get_platform().endswith("x86_64"):
            continue
        extension = Extension(
            f"{PACKAGE}.{source.stem}",
            [str(source)],
            include_dirs=[str(CORE_DIRECTORY)],
            depends=[str(CORE_DIRECTORY / "simd.h")],
            extra_compile_args=["-O3", *COMMON_FLAGS, *target_flags],
        )
        extensions.append(extension)
    return extensions


# Cython's worker processes import this file again.
if __name__ == "__main__":
    process_count = os.process_cpu_count() or 1
    setup(
        ext_modules=cythonize(
            create_extensions(),
            build_dir="build",
            compiler_directives=DIRECTIVES,
            nthreads=process_count,
            shared_utility_qualified_name=SHARED_MODULE,
        ),
        options={"build_ext": {"parallel": process_count}},
    )
