"""A methods paragraph that describes, and cites, only what was done to these results."""

import re
from typing import NamedTuple

from napari_simpa import __version__
from napari_simpa.analysis.diagnostics import SAME_WITHIN_PX
from napari_simpa.columns import COLUMNS
from napari_simpa.report.convergence import CHAINS
from napari_simpa.report.findings import Finding, Length, rounded
from napari_simpa.run import Results, Run
from napari_simpa.settings import Settings
from napari_simpa.settings.filters import FilterSettings
from napari_simpa.settings.render import RenderSettings

_REFERENCES = {
    "kiagias": "Kiagias D (2019). Bayesian modelling for super-resolution localisation microscopy. "
    "PhD thesis, University of Sheffield.",
    "green": "Green PJ (1995). Reversible jump Markov chain Monte Carlo computation and Bayesian "
    "model determination. Biometrika 82, 711-732.",
    "newton": "Newton MA, Noueiry A, Sarkar D, Ahlquist P (2004). Detecting differential gene "
    "expression with a semiparametric hierarchical mixture method. Biostatistics 5, 155-176.",
    "frc": "Nieuwenhuizen RPJ, Lidke KA, Bates M, Leyton Puig D, Grünwald D, Stallinga S, Rieger B "
    "(2013). Measuring image resolution in optical nanoscopy. Nature Methods 10, 557-562.",
    "nena": "Endesfelder U, Malkusch S, Fricke F, Heilemann M (2014). A simple method to estimate "
    "the average localization precision of a single-molecule localization microscopy experiment. "
    "Histochemistry and Cell Biology 141, 629-638.",
    "vehtari": "Vehtari A, Gelman A, Simpson D, Carpenter B, Bürkner P-C (2021). "
    "Rank-normalization, folding, and localization: an improved R-hat for assessing convergence "
    "of MCMC. Bayesian Analysis 16, 667-718.",
}
_DRAWINGS = {
    "gaussian": "The image shows each localisation as a Gaussian as wide as its uncertainty.",
    "histogram": "The image is a histogram of the localisations.",
    "posterior": "The image shows every candidate, weighted by its probability or score.",
}
_SHAPES = {"learned": "learned from the movie", "gaussian": "Gaussian"}
# By the end of a chart's title, since a check that could not be made has no chart.
_CHECKS = {
    "Ring correlation": "Resolution was measured by Fourier ring correlation at 1/7 [frc].",
    "Nearest neighbours": "Precision was measured from neighbours in consecutive frames [nena].",
    "traces": f"Convergence was checked with {CHAINS} chains on a patch of the movie, by "
    "rank-normalised R-hat, by effective sample size [vehtari] and by the share of "
    f"localisations that agreed within {SAME_WITHIN_PX} pixels.",
}


class Methods(NamedTuple):
    text: str
    references: list[str]


def methods(results: Results, drawing: RenderSettings, findings: list[Finding]) -> Methods:
    program = f"napari-simpa {__version__}"
    sentences = [f"Localisations were imported into {program}."]
    if isinstance(results, Run):
        model = _window if results.settings.model == "window" else _emitter
        sentences = [f"Molecules were localised with {program}.", *model(results.settings)]
    if results.drift:
        sentences.append("Drift was estimated from the localisations and subtracted.")
    as_points = drawing.method == "gaussian" and "uncertainty_px" not in results.candidates
    sentences.append(_DRAWINGS["histogram" if as_points else drawing.method])
    titles = [chart.title for finding in findings for chart in finding.charts]
    sentences += [text for end, text in _CHECKS.items() if any(t.endswith(end) for t in titles)]

    text = " ".join(sentences)
    cited = list(dict.fromkeys(re.findall(rf"\[({'|'.join(_REFERENCES)})]", text)))
    for number, key in enumerate(cited, 1):
        text = text.replace(f"[{key}]", f"[{number}]")
    if kept := _filters(results.settings.filters, Length.of(results.pixel_size_nm)):
        text += f" The image and its measures use only localisations {'; '.join(kept)}."
    return Methods(text, [_REFERENCES[key] for key in cited])


def _emitter(settings: Settings) -> list[str]:
    shape = _SHAPES.get(settings.psf.shape, "a SiMPa function [kiagias]")
    fit = "Its posterior was sampled by reversible-jump Markov chain Monte Carlo [green]"
    if settings.effort == "fast" and not settings.emitter.sweeps:
        fit = "It was fitted without sampling"
    rule = _level(settings, "probability")
    if settings.thresholds.scheme == "adaptive":
        rule = (
            "The most probable candidates were kept, up to an expected false discovery rate of "
            f"{settings.thresholds.false_discovery_percent:g} % [newton]."
        )
    return [
        "Its emitter model, which builds on [kiagias], explains the pixels by any number of "
        f"overlapping molecules under Poisson-Gaussian noise. The spot shape was {shape}.",
        f"{fit} (effort {settings.effort}, seed {settings.seed}).",
        rule,
    ]


def _window(settings: Settings) -> list[str]:
    scheme = settings.window.scheme.replace("_", "-")
    time = "with Markov switching over time" if settings.window.switching else "frame by frame"
    rule = _level(settings, "score")
    if settings.thresholds.scheme == "adaptive":
        rule = "Candidates were kept if their pixel values confirmed them."
    return [
        f"Its window model [kiagias] was sampled by Markov chain Monte Carlo, {time}, in the "
        f"{scheme} scheme (effort {settings.effort}, seed {settings.seed}).",
        rule,
    ]


def _level(settings: Settings, name: str) -> str:
    level = "a level set by the average field around them [kiagias]"
    if settings.thresholds.scheme == "fixed":
        level = f"{settings.thresholds.level:g}"
    return f"Candidates were kept if their {name} exceeded {level}."


def _filters(filters: FilterSettings, length: Length) -> list[str]:
    kept = []
    for name, limits in filters.ranges.items():
        _, label, unit = COLUMNS.get(name, ("", name, ""))
        for side, value in (("least", limits.low), ("most", limits.high)):
            if value is not None:
                amount = length(value, 4) if unit == "px" else f"{rounded(value, 6)} {unit}"
                kept.append(f"with “{label}” at {side} {amount.rstrip()}")
    if filters.neighbours:
        kept.append(
            f"with {filters.neighbours} or more other blinks within {length(filters.radius_px)}"
        )
    if filters.regions:
        kept.append("inside drawn regions")
    return kept
