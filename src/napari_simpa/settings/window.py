"""The window model: the user's choices, and the priors elicited from the movie."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import PlainSerializer

from napari_simpa.settings.base import Array, Section, option

SpotShape = Literal["simpa", "gaussian"]
_COUNTS: dict[str, Any] = {"ge": 1e-15, "le": 1e15}


def _weight(default: float | None, label: str, tooltip: str, symbol: str = "") -> Any:
    """A parameter of a Beta, Dirichlet or Gamma prior."""
    return option(default, label, tooltip, symbol=symbol, expert=True, ge=0.1, le=1e9)


class WindowSettings(Section):
    """Values left at None are elicited from the movie."""

    scheme: Literal["two_stage", "counting", "localisation"] = option(
        "two_stage",
        "Scheme",
        "Counting finds each molecule's pixel, and localisation a grid point in it. "
        "Two-stage counts, then places each molecule from its pixel values.",
    )
    switching: bool = option(
        False, "Markov switching", "Let each pixel's state depend on the frame before."
    )
    iterations: int | None = option(
        None, "Iterations", "Burn-in included. By default, what the effort sets.", ge=10, le=10**7
    )
    burn_in_percent: float = option(
        25.0,
        "Burn-in",
        "The first iterations, which are dropped.",
        unit="%",
        expert=True,
        ge=0,
        le=90,
    )
    grid_angles: int = option(
        8,
        "Grid angles",
        "Localisation: directions from a pixel's centre.",
        expert=True,
        ge=4,
        le=32,
    )
    grid_radii: int = option(
        1,
        "Grid distances",
        "Localisation: 1 is half way to the pixel's border; more reach the border in equal steps.",
        expert=True,
        ge=1,
        le=3,
    )
    mask_level: float | None = option(
        None,
        "Field mask",
        "Filter the maps by where the average field exceeds this. By default, by the field itself.",
        expert=True,
        gt=0,
        lt=1,
    )
    binning: int | None = option(
        None,
        "Binning",
        "Pixels merged each way, so that a spot covers 3x3.",
        expert=True,
        ge=1,
        le=8,
    )
    spot_shape: SpotShape | None = option(
        None, "Spot shape", "What candidates are checked and placed with.", expert=True
    )

    background_quantile: float | None = option(
        None,
        "Background quantile",
        "The share of pixels dimmer than a molecule's peak.",
        gt=0,
        lt=1,
    )
    single_quantile: float | None = option(
        None, "Single-molecule quantile", "Brighter pixels are taken for overlaps.", gt=0, le=1
    )
    baseline: float | None = option(
        None,
        "Baseline",
        "Taken off every pixel before the model sees it.",
        unit="ADU",
        ge=-1e15,
        le=1e15,
    )
    intensity: float | None = option(
        None,
        "Intensity",
        "A molecule's peak above the baseline.",
        unit="ADU",
        symbol="I",
        **_COUNTS,
    )
    intensity_sd: float | None = option(
        None, "Intensity spread", "The standard deviation of its prior.", unit="ADU", **_COUNTS
    )
    noise_sd: float | None = option(
        None, "Noise", "The precision's prior mean is 1 over its square.", unit="ADU", **_COUNTS
    )
    noise_shape: float | None = option(
        None,
        "Noise certainty",
        "The shape of the precision's Gamma prior: 2 is vague.",
        expert=True,
        ge=1,
        le=1e9,
    )
    d: float | None = option(
        None,
        "Background share",
        "Background over a molecule's peak.",
        symbol="d",
        ge=0.001,
        lt=1,
    )
    sample_d: bool = option(
        False, "Sample the share", "Give d a Beta prior instead of fixing it.", expert=True
    )
    d_weight: float = _weight(100.0, "Share certainty", "The sum of that prior's parameters.")
    c_steep: float | None = _weight(
        None, "Steep spots", "First parameter of c's Beta prior.", "a_c"
    )
    c_flat: float | None = _weight(None, "Flat spots", "Second parameter of c's Beta prior.", "b_c")
    beta_sd: float = option(
        1 / 3,
        "Field spread",
        "Standard deviation of the betas' priors.",
        expert=True,
        ge=0.001,
        le=100,
    )
    on_to_on: float = _weight(30.0, "On stays on", "Switching: a Dirichlet weight.", "e11")
    on_to_off: float = _weight(50.0, "On turns off", "Switching: a Dirichlet weight.", "e10")
    off_to_on: float = _weight(30.0, "Off turns on", "Switching: a Dirichlet weight.", "e01")
    off_to_off: float = _weight(50.0, "Off stays off", "Switching: a Dirichlet weight.", "e00")


class Spots(Section):
    """The movie's typical spot, as SiMPa's slope c / (1 - d) and as a Gaussian's width."""

    shape: SpotShape
    slope: float
    width_px: float
    noise_per_count: float  # the variance that a spot's own light adds


class Parameters(NamedTuple):
    """The chain's I, tau_b, c and d, and the diagonal of its transition matrix."""

    intensity: float
    precision: float
    c: float
    d: float
    stay_off: float
    stay_on: float


class WindowPriors(Section):
    """A field that shares its name with a setting holds the value in force."""

    binning: int
    spots: Spots
    background: float
    histogram_edges: Array
    histogram_counts: Array
    background_quantile: float
    single_quantile: float
    baseline: float
    intensity: float
    intensity_sd: float
    noise_sd: float
    noise_shape: float
    d: float
    c_steep: float
    c_flat: float
    # What the switching model's frames share, as posterior means on a sample of the movie.
    shared: Annotated[Parameters, PlainSerializer(Parameters._asdict)] | None = None
