import os
import subprocess
import sys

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


def test_the_cache_follows_edits_to_whatever_a_kernel_imports(tmp_path):
    decorated = "from napari_simpa.jit import kernel\n@kernel\ndef"
    sources = {
        "__init__": "",
        "caller": f"from toy import callee\n{decorated} answer(): return callee.double()",
        "callee": f"from .constants import N\n{decorated} double(): return 2 * N",
        "constants": "N = 1",
    }
    (tmp_path / "toy").mkdir()
    script = "from toy.caller import answer; print(answer(), len(answer.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def answer_and_hits(**edits):
        for name, text in edits.items():
            (tmp_path / "toy" / f"{name}.py").write_text(text)
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert answer_and_hits(**sources) == "2 0"
    assert answer_and_hits(unrelated="N = 2") == "2 1"
    assert answer_and_hits(constants="N = 3") == "6 0"
