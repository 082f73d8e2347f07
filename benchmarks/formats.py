"""Opening, scrubbing and streaming long movies, and exporting a long table.

    python benchmarks/formats.py [--gigabytes 10] [--rows 10000000] [--folder SCRATCH]

The uncompressed movies are sparse files, so the figures are this program's cost without a disk's.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import tifffile

from napari_simpa.columns import COLUMNS
from napari_simpa.io import open_movie
from napari_simpa.io.table import Table
from napari_simpa.io.tables import read_table, write_table

SIDE, TILE, BLOCK = 512, 128, 64
FRAME_BYTES = SIDE * SIDE * 2


def imagej(path: Path, frames: int) -> None:
    shape, metadata = (frames, SIDE, SIDE), {"axes": "TYX"}
    options = {"imagej": True, "truncate": True, "byteorder": ">", "metadata": metadata}
    tifffile.imwrite(path, shape=shape, dtype="u2", **options)


def ome(path: Path, frames: int) -> None:
    shape, metadata = (frames, SIDE, SIDE), {"axes": "TYX"}
    tifffile.imwrite(path, shape=shape, dtype="u2", ome=True, bigtiff=True, metadata=metadata)


def page_by_page(path: Path, frames: int) -> None:
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for _ in range(frames):
            tiff.write(shape=(SIDE, SIDE), dtype="u2", metadata=None)


def compressed(path: Path, frames: int) -> None:
    frame = np.random.default_rng(0).poisson(200, (SIDE, SIDE)).astype("u2")
    tifffile.imwrite(
        path, np.broadcast_to(frame, (min(frames, 256), SIDE, SIDE)), compression="zlib"
    )


def timed(clock: Callable[[], float], work: Callable, *arguments: object) -> tuple[float, object]:
    start, result = clock(), work(*arguments)
    return clock() - start, result


def stream(movie, side: int, frames: int) -> None:
    for t in range(0, frames, BLOCK):
        for y, x in np.ndindex(SIDE // side, SIDE // side):
            movie[t : t + BLOCK, y * side : (y + 1) * side, x * side : (x + 1) * side]


def movies(folder: Path, frames: int, clock: Callable[[], float]) -> None:
    print(f"| {SIDE}x{SIDE} movie | GB | open, s | a frame, ms (median, worst) | ", end="")
    print(f"frames, Mpx/s | {TILE}-px tiles, Mpx/s | memory gained, MB |\n" + "| --- " * 7 + "|")
    for write in (imagej, ome, page_by_page, compressed):
        write(path := folder / "movie.tif", frames)
        opening, movie = timed(clock, open_movie, path)
        jumps = np.random.default_rng(0).integers(len(movie), size=200)
        scrub = [timed(clock, movie.__getitem__, t)[0] * 1e3 for t in jumps]
        before, few = psutil.Process().memory_info().rss, min(len(movie), 16 * BLOCK)
        whole = movie.size / timed(clock, stream, movie, SIDE, len(movie))[0] / 1e6
        tiles = few * SIDE**2 / timed(clock, stream, movie, TILE, few)[0] / 1e6
        gained = (psutil.Process().memory_info().rss - before) / 1e6
        print(
            f"| {write.__name__} | {len(movie) * FRAME_BYTES / 1e9:.1f} | {opening:.2f} | "
            f"{np.median(scrub):.1f}, {max(scrub):.1f} | {whole:.0f} | {tiles:.0f} | {gained:.0f} |"
        )
        path.unlink()


def tables(folder: Path, count: int, clock: Callable[[], float]) -> None:
    rng = np.random.default_rng(0)
    names = list(COLUMNS)[:9]
    rows = {name: (rng.random(count, "f4") * 500).astype(COLUMNS[name].dtype) for name in names}
    table = Table(pd.DataFrame(rows), (500, SIDE, SIDE), 100.0)
    print(
        f"\n| {count:,} rows, {len(names)} columns | write, s | read, s | MB |\n"
        + "| --- " * 4
        + "|"
    )
    for suffix in (".csv", ".hdf5", ".parquet"):
        path = folder / f"table{suffix}"
        writing, reading = timed(clock, write_table, table, path), timed(clock, read_table, path)
        print(
            f"| {suffix} | {writing[0]:.1f} | {reading[0]:.1f} | {path.stat().st_size / 1e6:.0f} |"
        )
        path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=10)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        movies(Path(folder), int(options.gigabytes * 1e9 / FRAME_BYTES), clock)
        tables(Path(folder), options.rows, clock)


if __name__ == "__main__":
    main()
