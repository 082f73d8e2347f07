"""The report: one HTML page that needs no other file and runs no script."""

from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import jinja2

from napari_simpa import __version__
from napari_simpa.analysis import drift
from napari_simpa.analysis.reconstruction import Reconstruction
from napari_simpa.errors import SimpaError
from napari_simpa.io.files import refuse_existing, write_new
from napari_simpa.io.images import write_image
from napari_simpa.io.movie import Movie
from napari_simpa.progress import Checkpoint, carry_on, part
from napari_simpa.psf import STEPS
from napari_simpa.report import instrument
from napari_simpa.report.convergence import check_convergence
from napari_simpa.report.figures import embed_chart, embed_png
from napari_simpa.report.findings import Finding, Length
from napari_simpa.report.methods import methods
from napari_simpa.report.picture import reconstruct, save_picture
from napari_simpa.report.quality import assess
from napari_simpa.report.recording import find_movie
from napari_simpa.report.sensitivity import check_sensitivity
from napari_simpa.report.trials import choose_patch, describe
from napari_simpa.report.truth import compare_with_truth
from napari_simpa.run import Results, Run
from napari_simpa.settings.file import dump
from napari_simpa.settings.render import RenderSettings

_PSF = "Spot shape (PSF)"
_LARGEST_PICTURE_PX = 2048
_SMALLEST_PICTURE_PX = 900


def write_report(
    results: Results,
    path: str | Path,
    drawing: RenderSettings | None = None,
    movie: Movie | None = None,
    *,
    sensitivity: bool = False,
    truth: str | Path | None = None,
    checkpoint: Checkpoint = carry_on,
) -> None:
    """Diagnostics need the run's movie, which is looked for unless `movie` is that one."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise SimpaError(f"{Path(path).name} is not the name of a report: it must end in .html.")
    refuse_existing(path)
    picture = _fitted(reconstruct(results, drawing))
    against_truth = compare_with_truth(results, truth).findings if truth else []
    sections = {"Quality": assess(results, part(checkpoint, 0, 0.3)), "Truth": against_truth}
    pictures = {}
    if isinstance(results, Run):
        sections["Camera"] = instrument.camera(results)
        sections[_PSF] = instrument.spot_shape(results)
        if (spots := instrument.spot_strip(results)) is not None:
            nm = results.pixel_size_nm and results.pixel_size_nm / STEPS
            pictures[_PSF] = embed_png(
                partial(write_image, spots, pixel_size_nm=nm, pixel_px=1 / STEPS)
            )
        sections |= _sampled(results, movie, sensitivity, part(checkpoint, 0.3, 0.95))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("page.html").render(
        name=results.path.name,
        facts=_facts(results),
        notes=results.notes,
        picture=embed_png(partial(save_picture, picture)),
        pictures=pictures,
        drawing=picture.settings,
        picture_pixel=Length.of(results.pixel_size_nm)(picture.pixel_px),
        sections=sections,
        chart_image=embed_chart,
        methods=methods(results, picture.settings, list(chain(*sections.values()))),
        settings=dump(results.settings)[0].decode() if isinstance(results, Run) else None,
        version=__version__,
    )
    with write_new(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _facts(results: Results) -> dict[str, str]:
    frames, rows, columns = results.shape
    facts = {"Size": f"{frames:,} frames of {columns}×{rows} pixels"}
    known = results.pixel_size_nm and not results.table.nominal
    facts["Pixel size"] = f"{results.pixel_size_nm:g} nm" if known else "unknown"
    if isinstance(results, Run):
        movie = Path(results.record.movie).name if results.record.movie else "not from a file"
        model = f"{results.settings.model}, effort {results.settings.effort}"
        facts = {"Movie": movie, **facts, "Analysed": describe(results.plan.job), "Model": model}
    facts["Drift"] = "not corrected"
    if results.drift:
        verdict = drift.describe(results.drift, results.uncorrected, results.pixel_size_nm)
        facts["Drift"] = f"corrected. {verdict}"
    kept, found = len(results.selection), len(results.thresholded)
    facts["Localisations"] = f"{kept:,}" + f" after filters, of {found:,}" * (kept < found)
    return facts


def _sampled(
    run: Run, movie: Movie | None, sensitivity: bool, checkpoint: Checkpoint
) -> dict[str, list[Finding]]:
    """The checks that sample again."""
    if (movie := find_movie(run, movie)) is None:
        text = "The run's movie was not found; put it beside the run's folder."
        return {"Diagnostics": [Finding("No verdict", text)]}
    rows = run.uncorrected
    frame = int(rows["frame"].iloc[len(rows) // 2]) if len(rows) else None
    patch, share = choose_patch(movie, run.settings, frame, rows), 0.3 if sensitivity else 1
    return {
        "Diagnostics": check_convergence(patch, part(checkpoint, 0, share)),
        "Sensitivity to the priors": (
            check_sensitivity(patch, part(checkpoint, share, 1)) if sensitivity else []
        ),
    }


def _fitted(picture: Reconstruction) -> Reconstruction:
    """At a size that suits a page."""
    side = max(picture.shape[1:])
    magnification = min(1 / picture.pixel_px, _LARGEST_PICTURE_PX / side)
    if picture.is_continuous:
        magnification = max(magnification, _SMALLEST_PICTURE_PX // side)
    drawing = picture.settings.model_copy(update={"pixel_nm": None, "magnification": magnification})
    return replace(picture, settings=drawing)
