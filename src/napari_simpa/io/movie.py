"""A lazy (frame, row, column) array with what its file says about the acquisition."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Metadata:
    """None stands for what the file does not say."""

    pixel_size_nm: float | None = None
    frame_time_s: float | None = None
    camera_kind: Literal["emccd", "scmos"] | None = None
    gain: float | None = None
    offset: float | None = None


@dataclass(frozen=True, eq=False)
class Movie:
    """Safe to read from several threads. `notes` tell the user what was odd about the file."""

    data: Any
    path: Path | None = None
    metadata: Metadata = Metadata()
    notes: tuple[str, ...] = ()
    ndim = 3

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.data.shape

    @property
    def dtype(self) -> np.dtype:
        return self.data.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        return np.asarray(self.data[key])

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the movie wherever it is stored, from its shape and a sample of frames."""
        digest = hashlib.sha256(repr(self.shape).encode())
        for frame in np.unique(np.linspace(0, len(self) - 1, 16).astype(int)):
            digest.update(self[frame].astype("<f4").tobytes())
        return digest.hexdigest()[:32]
