"""Peak memory and time of `simpa localize`, as movies grow and with one or two workers.

    python benchmarks/scale.py [--shrink 10]

Each run is a process of its own that reuses its movie's calibration. Its time is from the
run's record to its last block, which leaves out Python's start-up.
The movies repeat one simulated clip, and need about 3 GB of temporary space. Linux and macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

from napari_simpa import Settings, open_movie, open_run
from napari_simpa.run import measure, warm_up
from napari_simpa.settings.file import save
from napari_simpa.simulate.blinking import Scene, simulate

# frames, side in pixels, effort, workers
CASES = [
    (700, 256, "standard", 1),
    (700, 256, "standard", 2),
    (2000, 256, "fast", 1),
    (2000, 256, "fast", 2),
    (6000, 256, "fast", 2),
    (20_000, 256, "fast", 2),
    (200, 2048, "fast", 2),
]

# Run from a small process, because a child's peak memory starts from that of its parent.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write_movie(path, clip, frames, side):
    repeats = (side // clip.shape[1],) * 2
    pages = (np.tile(clip[frame % len(clip)], repeats) for frame in range(frames))
    tifffile.imwrite(path, pages, shape=(frames, side, side), dtype=clip.dtype, bigtiff=True)


def localize(movie, settings, folder, workers):
    """Seconds and peak bytes."""
    command = [sys.executable, "-m", "napari_simpa", "localize", movie, "-o", folder]
    command += ["--settings", settings, "--workers", str(workers)]
    peak = int(subprocess.check_output([sys.executable, "-c", METER, *command]))
    end = max(path.stat().st_mtime for path in folder.glob("blocks/*"))
    return end - (folder / "run.json").stat().st_mtime, peak * (
        1 if sys.platform == "darwin" else 1024
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shrink", type=int, default=1, help="divide the frame counts by this")
    options = parser.parse_args()
    warm_up("emitter")
    clip = simulate(Scene(shape=(500 // options.shrink, 256, 256), density=0.3))[0]
    print(f"{os.cpu_count()} cores\n")
    print("| movie | effort | workers | measuring, s | run, s | peak, MB | run / movie size |")
    print("| --- " * 7 + "|")
    alone, gains = {}, []
    for frames, side, effort, workers in CASES:
        frames //= options.shrink
        with tempfile.TemporaryDirectory() as name:
            movie, settings, run = (Path(name, each) for each in ("m.tif", "s.toml", "run"))
            write_movie(movie, clip, frames, side)
            start = time.perf_counter()
            save(measure(open_movie(movie), Settings(effort=effort)), settings)
            measuring = time.perf_counter() - start
            elapsed, peak = localize(movie, settings, run, workers)
            size = sum(path.stat().st_size for path in run.rglob("*")) / movie.stat().st_size
            print(
                f"| {frames:,} x {side}x{side} | {effort} | {workers} | {measuring:.1f} "
                f"| {elapsed:.1f} | {peak / 1e6:.0f} | {size:.1%} |",
                flush=True,
            )
            if workers == 1:
                alone[frames, side, effort] = elapsed, open_run(run).candidates
            elif (frames, side, effort) in alone:
                seconds, table = alone[frames, side, effort]
                same = "identical" if table.equals(open_run(run).candidates) else "DIFFERENT"
                gains.append(
                    f"{effort}: two workers gain {seconds / elapsed:.2f} times; tables {same}"
                )
    print("", *gains, sep="\n")


if __name__ == "__main__":
    main()
