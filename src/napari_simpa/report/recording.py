"""How results relate to the movie that they were made from."""

from contextlib import suppress

import pandas as pd

from napari_simpa.errors import SimpaError
from napari_simpa.io import open_movie
from napari_simpa.io.movie import Movie
from napari_simpa.run import Results, Run


def made_from(results: Results | None, movie: Movie | None) -> bool:
    if not isinstance(results, Run) or movie is None:
        return False
    return results.record.fingerprint == movie.fingerprint


def find_movie(run: Run, at_hand: Movie | None) -> Movie | None:
    """The run's own movie and no other: the one at hand, or else the file that it names."""
    if made_from(run, at_hand):
        return at_hand
    if (path := run.movie_path) is not None:
        with suppress(SimpaError):
            movie = open_movie(path, run.settings.channel, run.settings.position)
            if made_from(run, movie):
                return movie
    return None


def analysed_frames(results: Results) -> range:
    return results.plan.job.frames if isinstance(results, Run) else range(results.shape[0])


def as_recorded(results: Results) -> pd.DataFrame:
    """The localisations where the camera saw them, before drift correction."""
    rows = results.localizations
    return results.uncorrected.loc[rows.index] if results.drift else rows
