"""How much the priors matter: one patch under wider and shifted priors, changed one at a time.

The design is that of Kiagias (2019), section 5.4.2. A second seed shows what chance alone changes.
"""

from typing import Any, NamedTuple

import numpy as np

from napari_simpa.analysis.diagnostics import agreement
from napari_simpa.priors import emitter, window
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.report.convergence import FAIR_AGREEMENT, posterior_series
from napari_simpa.report.findings import Chart, Finding, with_unit
from napari_simpa.report.trials import Patch, Trial, describe, run_trials, too_few
from napari_simpa.settings import Settings
from napari_simpa.settings.file import update

_MARGIN = 0.05  # the least share of the rows that counts as a change


class Variant(NamedTuple):
    """`trace` names the parameter whose posterior is compared."""

    prior: str
    how: str
    trace: str
    changes: dict[str, Any]


def check_sensitivity(patch: Patch, checkpoint: Checkpoint = carry_on) -> list[Finding]:
    """The verdict, then each prior."""
    movie, settings = patch
    variants = (_window_variants if settings.model == "window" else _emitter_variants)(settings)
    reseeded = update(settings, {"seed": settings.seed + 1})
    plans = [
        update(
            reseeded, {f"{settings.model}.{key}": value for key, value in variant.changes.items()}
        )
        for variant in variants
    ]
    base, again, *trials = run_trials(movie, [settings, reseeded, *plans], checkpoint)
    return judge_variants(base, again, list(zip(variants, trials, strict=True)))


def judge_variants(base: Trial, again: Trial, tried: list[tuple[Variant, Trial]]) -> list[Finding]:
    if complaint := too_few(base):
        return [complaint]
    count, where = len(base.rows), describe(base.box)
    by_chance = round(agreement(base.rows, again.rows), 2)
    findings = [
        _prior(base, [pair for pair in tried if pair[0].prior == prior], by_chance)
        for prior in dict.fromkeys(variant.prior for variant, _ in tried)
    ]
    evidence = f"Another seed alone keeps {by_chance:.0%} of {count:,} localisations ({where})."
    if telling := [finding.title for finding in findings if finding.good is False]:
        advice = (
            f"These priors change the table clearly more: {', '.join(telling)}. Set them with "
            "care, by the preview's residual, and state them with your results."
        )
        return [Finding("The priors matter", f"{evidence} {advice}", False), *findings]
    if by_chance < FAIR_AGREEMENT:
        advice = "That much chance could hide the priors' effect. Raise the effort and try again."
        return [Finding("No verdict", f"{evidence} {advice}"), *findings]
    text = f"{evidence} No wider or shifted prior changes the table clearly more."
    return [Finding("The data decide", text, True), *findings]


def _prior(base: Trial, tried: list[tuple[Variant, Trial]], by_chance: float) -> Finding:
    prior, _, trace, _ = tried[0][0]
    count, clauses = len(base.rows), []
    good: bool | None = by_chance >= FAIR_AGREEMENT or None
    # Three standard errors of the difference between two runs, as a share of the rows.
    margin = max(_MARGIN, 3 * np.sqrt(2 * (1 - by_chance) / count))
    for variant, trial in tried:
        kept, gained = agreement(base.rows, trial.rows), len(trial.rows) - count
        clauses.append(f"{variant.how} keeps {kept:.0%} (count {gained:+d})")
        if max(by_chance - kept, abs(gained) / count) > margin:
            good = False
    charts = []
    if trace in base.traces and (curve := base.curves.get(trace)):
        named = [("as set", base), *((variant.how, trial) for variant, trial in tried)]
        series = [posterior_series(trial.traces[trace], name) for name, trial in named]
        axis = with_unit(curve.label, curve.unit)
        charts.append(Chart(f"{prior}: posteriors", axis, "Relative density", series))
    return Finding(prior, f"{'; '.join(clauses)}.", good, tuple(charts))


def _emitter_variants(settings: Settings) -> list[Variant]:
    now = emitter.effective(settings)
    spread, shifted = min(2 * now.photons_spread, 3), now.width_px + now.width_spread_px
    return [
        Variant("Brightness", "wider", "photons", {"photons_spread": spread}),
        Variant("Brightness", "×1.5", "photons", {"photons": 1.5 * now.photons}),
        Variant("Density", "halved", "density", {"density": now.density / 2}),
        Variant("Density", "doubled", "density", {"density": min(2 * now.density, 30)}),
        Variant("Blink length", "doubled", "blink_frames", {"blink_frames": 2 * now.blink_frames}),
        Variant("Spot width", "wider", "width_px", {"width_spread_px": 2 * now.width_spread_px}),
        Variant("Spot width", "shifted", "width_px", {"width_px": shifted}),
    ]


def _window_variants(settings: Settings) -> list[Variant]:
    typed, now = settings.window, window.in_force(settings)
    weights = dict(typed) | dict(now)
    # Otherwise the baseline would follow the intensity, and undo part of its shift.
    shifted = {
        "intensity": now.intensity + 2 * now.intensity_sd,
        "baseline": now.baseline,
        "d": now.d,
    }

    def flatter(*keys: str) -> dict[str, float]:
        return {key: weights[key] / 3 for key in keys}

    def swapped(first: str, second: str) -> dict[str, float]:
        return {first: weights[second], second: weights[first]}

    variants = [
        Variant("Intensity", "wider", "intensity", {"intensity_sd": 3 * now.intensity_sd}),
        Variant("Intensity", "shifted", "intensity", shifted),
        Variant("Noise", "wider", "precision", {"noise_shape": max(now.noise_shape / 9, 1)}),
        Variant("Noise", "shifted", "precision", {"noise_sd": 1.25 * now.noise_sd}),
        Variant("Spot steepness", "wider", "c", flatter("c_steep", "c_flat")),
        Variant("Spot steepness", "mirrored", "c", swapped("c_steep", "c_flat")),
        Variant("Field", "wider", "beta_f", {"beta_sd": min(3 * typed.beta_sd, 100)}),
        Variant("Background share", "lower", "intensity", {"d": now.d * 2 / 3}),
        Variant(
            "Background share", "higher", "intensity", {"d": min(1.5 * now.d, (1 + now.d) / 2)}
        ),
    ]
    if typed.switching:
        on, off = ("on_to_on", "on_to_off"), ("off_to_off", "off_to_on")
        variants += [
            Variant("Switching", "wider", "stay_on", flatter(*on, *off)),
            Variant("Switching", "mirrored", "stay_on", swapped(*on) | swapped(*off)),
        ]
    return variants
