"""The threads and instruction sets of the libraries, which read them when they are imported."""

import os

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    "RAYON_NUM_THREADS": "1",
}
AVX2 = {
    "DEMUR_DISABLE_AVX512": "1",
    # These are the names since NumPy 2.4.
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
}


def restrict(avx2: bool) -> None:
    os.environ.update(ONE_THREAD)
    if avx2:
        os.environ.update(AVX2)


def instruction_sets() -> str:
    """What the rivals say that they use. It imports them, so call `restrict` first."""
    from numba.core.registry import cpu_target
    from numpy.lib.introspect import opt_func_info
    from threadpoolctl import threadpool_info

    numpy_target = opt_func_info("^exp$")["exp"]["ff"]["current"]
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    _, numba_target, _ = cpu_target.target_context.codegen().magic_tuple()
    return f"NumPy runs {numpy_target}, BLAS {', '.join(sorted(kernels))}, Numba {numba_target}."
