import numba
import numpy as np

from napari_simpa.jit import kernel


def shared_copies(compiled):
    """The functions in a kernel's machine code that another kernel's copy may stand in for."""
    assert compiled(np.array([3.0, 1.0, 2.0])) == 2
    (code,) = compiled.inspect_llvm().values()
    return [line for line in code.splitlines() if line.startswith("define linkonce_odr")]


def test_a_kernel_shares_no_code_and_needs_no_cache():
    median = eval("lambda values: np.sort(values)[1]")  # It has no file to cache beside.
    assert shared_copies(numba.njit(median))
    assert not shared_copies(kernel(median))
