"""Whether the sampler's hot functions are compiled to vector instructions. For x86-64.

    python benchmarks/vectors.py

Counts each function's floating-point arithmetic in its assembly, by the width of the registers.
"""

import os
import re
import tempfile
from collections import Counter

ARITHMETIC = re.compile(r"\tv(?:add|sub|mul|div|fn?m(?:add|sub)\d+)(p|s)[sd]\t.*%([xyz])mm\d+")


def main():
    from napari_simpa.emitter import gaussian, peaks, prior, spots
    from napari_simpa.emitter.background import weights
    from napari_simpa.run import warm_up

    warm_up("emitter")
    hot = [spots.stamp, spots.paint, spots.log_likelihood, spots.products, spots.projections]
    hot += [gaussian._eliminate, prior.log_brightness, weights.reweigh, peaks.find_peaks]
    print("| function | 512 bits | 256 bits | 128 bits | scalar |\n" + "| --- " * 5 + "|")
    for function in hot:
        assembly = function.inspect_asm(function.signatures[0])
        found = Counter(w if kind == "p" else "s" for kind, w in ARITHMETIC.findall(assembly))
        print(f"| {function.__name__} |", *(f"{found[width]} |" for width in "zyxs"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:  # cached code is opaque
        main()
