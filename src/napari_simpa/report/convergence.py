"""Several chains on one patch, summed up in a verdict that says what to do."""

from itertools import combinations

import numpy as np

from napari_simpa.analysis.diagnostics import Mixing, agreement, mixing
from napari_simpa.priors.curve import PriorCurve
from napari_simpa.progress import Checkpoint, carry_on
from napari_simpa.report.findings import Chart, Finding, Series, rounded, with_unit
from napari_simpa.report.trials import Patch, Trial, describe, run_trials, too_few
from napari_simpa.settings.file import update

CHAINS = 4
_GOOD_AGREEMENT = 0.95
FAIR_AGREEMENT = 0.85
_MOST_TRACE_POINTS = 300


def check_convergence(patch: Patch, checkpoint: Checkpoint = carry_on) -> list[Finding]:
    """The verdict, then each parameter."""
    movie, settings = patch
    seeds = [update(settings, {"seed": settings.seed + chain}) for chain in range(CHAINS)]
    return judge_chains(run_trials(movie, seeds, checkpoint))


def judge_chains(chains: list[Trial]) -> list[Finding]:
    curves = chains[0].curves
    parameters = []
    for name in chains[0].traces:
        draws = np.array([chain.traces[name] for chain in chains])
        if mixed := mixing(draws):
            parameters.append(_parameter(name, draws, mixed, curves.get(name)))
    return [_verdict(chains, parameters), *parameters]


def _verdict(chains: list[Trial], parameters: list[Finding]) -> Finding:
    settings, rows = chains[0].settings, [chain.rows for chain in chains]
    count, where = round(np.mean([len(each) for each in rows])), describe(chains[0].box)
    if not chains[0].traces:
        text = "Effort fast does not sample, so it has no chains. Choose standard to check them."
        return Finding("No verdict", text)
    if complaint := too_few(chains[0]):
        return complaint
    shared = np.mean([agreement(*pair) for pair in combinations(rows, 2)]).round(2)
    evidence = f"{len(chains)} chains share {shared:.0%} of {count:,} localisations ({where})."
    longer = "Raise the effort"
    if settings.window.iterations if settings.model == "window" else settings.emitter.sweeps:
        longer = "Raise the iterations"
    elif settings.effort == "thorough":
        longer = "Set more iterations by hand"
    if shared < FAIR_AGREEMENT:
        advice = f"{longer}. If that does not help, the molecules are too crowded or too dim"
        return Finding("The chains disagree", f"{evidence} {advice} to tell apart.", False)
    if shared < _GOOD_AGREEMENT:
        advice = f"That will do for an image. {longer} before you count or compare molecules."
        return Finding("The chains mostly agree", f"{evidence} {advice}")
    advice = "Nothing needs changing."
    if not all(parameter.good for parameter in parameters):
        advice = f"The table is repeatable. {longer} only if you need the parameters marked ⚠."
    return Finding("The chains agree", f"{evidence} {advice}", True)


def _parameter(name: str, draws: np.ndarray, mixed: Mixing, curve: PriorCurve | None) -> Finding:
    label = curve.label if curve else name.replace("_", " ").capitalize()
    unit = curve.unit if curve else ""
    axis = with_unit(label, unit)
    estimate = f"{rounded(np.nanmean(draws))} ± {rounded(np.nanstd(draws), 2)} {unit}".rstrip()
    text = f"{estimate}, R-hat {mixed.r_hat:.2f}, {mixed.effective_samples:,.0f} effective samples."
    shown = np.arange(draws.shape[1])[:: draws.shape[1] // _MOST_TRACE_POINTS + 1]
    traces = [Series("line", shown, chain[shown]) for chain in draws]
    densities = [posterior_series(draws, "posterior")]
    if curve:
        densities.append(Series("line", curve.x, curve.density / curve.density.max(), "prior"))
    charts = (
        Chart(
            f"{label}: {'prior and ' * bool(curve)}posterior", axis, "Relative density", densities
        ),
        Chart(f"{label}: traces", "Iteration", axis, traces),
    )
    return Finding(label, text, mixed.converged, charts)


def posterior_series(draws: np.ndarray, name: str) -> Series:
    """A histogram of height 1, so that a narrow posterior does not flatten what is beside it."""
    counts, edges = np.histogram(draws[np.isfinite(draws)].astype(float), "sqrt")
    return Series("bars", edges, counts / max(counts.max(), 1), name)
