"""A run's folder: a record of its origin, its settings, and two files for each finished block."""

import io
import os
import uuid
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from napari_simpa.blocks import BlockResult, Tiling
from napari_simpa.errors import SimpaError
from napari_simpa.settings import Settings
from napari_simpa.settings import file as settings_file

FORMAT = 1
RECORD = "run.json"


class _Versioned(BaseModel):
    format: int = FORMAT


class Record(_Versioned):
    """What a run came from. It never changes."""

    version: str
    movie: str | None
    movie_relative: str | None
    fingerprint: str
    shape: tuple[int, int, int]
    pixel_size_nm: float | None
    settings_digest: str
    job: list[tuple[int, int]]  # start and stop of the frames, rows and columns
    tiling: Tiling


def replace_file(path: Path, content: bytes) -> None:
    """Leave the old file or the whole new one, whenever the process or the disk gives out."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if temporary.exists():
            temporary.unlink()


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._blocks = self.folder / "blocks"

    def is_blank(self) -> bool:
        """Whether a run may start here: the folder is absent, empty, or a start was cut short."""
        if not self.folder.is_dir():
            return not self.folder.exists()
        names = {path.name for path in self.folder.iterdir() if not path.name.startswith(".")}
        if RECORD in names and names <= {RECORD, "arrays"}:
            self.read_record()  # Refuses another program's file of that name.
            return True
        return not names

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer of blocks. The system frees the lock of a process that dies."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.folder / ".lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise SimpaError(f"Another analysis is writing to {self.folder}.") from None
        try:
            for leftover in self._blocks.glob(".*.part"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def has_record(self) -> bool:
        return (self.folder / RECORD).is_file()

    def read_record(self) -> Record:
        path = self.folder / RECORD
        if not self.folder.exists():
            raise SimpaError(f"{self.folder} does not exist.")
        if not self.has_record():
            raise SimpaError(f"{self.folder} is not a run's folder, as it has no {RECORD}.")
        try:
            if (version := _Versioned.model_validate_json(path.read_bytes()).format) != FORMAT:
                raise SimpaError(
                    f"{self.folder} has format {version}, and this version reads format {FORMAT}."
                )
            return Record.model_validate_json(path.read_bytes())
        except ValidationError:
            raise SimpaError(f"{path} is damaged, or was written by another program.") from None

    def write_record(self, record: Record) -> None:
        replace_file(self.folder / RECORD, record.model_dump_json(indent=2).encode())

    def read_settings(self) -> Settings:
        return settings_file.load(self.folder)

    def write_settings(self, settings: Settings) -> None:
        text, arrays = settings_file.dump(settings)
        for name, content in arrays.items():
            if not (path := self.folder / name).exists():
                path.parent.mkdir(exist_ok=True)
                replace_file(path, content)
        replace_file(self.folder / "settings.toml", text)

    def revise_settings(self, changes: Mapping[str, Any]) -> None:
        path = self.folder / "settings.toml"
        replace_file(path, settings_file.revised(path, changes))

    def finished_blocks(self) -> list[int]:
        names = (path.stem for path in self._blocks.glob("*.parquet"))
        return sorted(int(name) for name in names if name.isdecimal())

    def has_block(self, number: int) -> bool:
        return self._path(number, "parquet").exists()

    def write_block(self, number: int, result: BlockResult) -> None:
        """The table is written last, and its presence marks the block as finished."""
        self._blocks.mkdir(exist_ok=True)
        arrays = {f"traces/{name}": array for name, array in result.traces.items()}
        for name, images in result.maps.items():  # Frames are compressed apart, to be read apart.
            arrays |= {f"maps/{index}/{name}": image for index, image in enumerate(images)}
        content = io.BytesIO()
        np.savez_compressed(content, allow_pickle=False, **arrays)
        replace_file(self._path(number, "npz"), content.getvalue())
        rows = result.candidates.sort_values("frame", kind="stable")
        table = pa.Table.from_pandas(rows, preserve_index=False)
        content = io.BytesIO()
        pq.write_table(
            table.replace_schema_metadata(),
            content,
            compression="zstd",
            use_dictionary=False,
            write_page_checksum=True,
        )
        replace_file(self._path(number, "parquet"), content.getvalue())

    def read_candidates(self, numbers: Sequence[int]) -> dict[str, np.ndarray]:
        """The blocks' columns in order of frame, with blinks numbered on from block to block."""
        blocks, blinks = [self._read_columns(number) for number in numbers], 0
        blocks = [block for block in blocks if len(block["frame"])] or blocks
        for block in blocks:
            if count := count_blinks(block):
                block["blink"], blinks = block["blink"] + blinks, blinks + count
        table = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        order = np.argsort(table["frame"], kind="stable")
        return {name: column[order] for name, column in table.items()}

    def _read_columns(self, number: int) -> dict[str, np.ndarray]:
        with (
            _readable(self._path(number, "parquet")) as path,
            pq.ParquetFile(path, page_checksum_verification=True) as file,
        ):
            table = file.read(use_threads=False)
        return {name: table[name].to_numpy() for name in table.column_names}

    def count_rows(self, number: int) -> int:
        with _readable(self._path(number, "parquet")) as path:
            return pq.read_metadata(path).num_rows

    def read_arrays(self, number: int, prefix: str) -> dict[str, np.ndarray]:
        """A block's arrays whose names begin with `prefix`, by the rest of their names."""
        with _readable(self._path(number, "npz")) as path, np.load(path) as file:
            return {key.removeprefix(prefix): file[key] for key in file if key.startswith(prefix)}

    def _path(self, number: int, extension: str) -> Path:
        return self._blocks / f"{number:06}.{extension}"


def count_blinks(columns: Mapping[str, np.ndarray]) -> int:
    """How many numbers the blinks take up, counting from 0."""
    return int(np.max(columns.get("blink", -1), initial=-1)) + 1


@contextmanager
def _readable(path: Path) -> Iterator[Path]:
    try:
        yield path
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise SimpaError(
            f"{path} is damaged; delete {path.stem}.parquet and resume the run to compute it again."
        ) from error
