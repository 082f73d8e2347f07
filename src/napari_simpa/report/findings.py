"""What a check has to tell, in a form that both the panels and the report can show."""

from typing import Literal, NamedTuple

from numpy.typing import ArrayLike

# From Okabe and Ito's palette: distinct to colour-blind readers, on dark and on light.
PALETTE = BLUE, ORANGE, GREEN, PINK, GREY = "#3d9fdb", "#e69f00", "#009e73", "#cc79a7", "#8a8f98"


class Series(NamedTuple):
    """Bars have one more `x`, their edges, than heights."""

    kind: Literal["line", "bars"]
    x: ArrayLike
    y: ArrayLike
    name: str | None = None


class Chart(NamedTuple):
    title: str
    x_label: str
    y_label: str
    series: list[Series]


class Finding(NamedTuple):
    """`good` is None where there is nothing to judge."""

    title: str
    text: str
    good: bool | None = None
    charts: tuple[Chart, ...] = ()

    @property
    def heading(self) -> str:
        return {True: "✓ ", False: "⚠ ", None: ""}[self.good] + self.title

    def __str__(self) -> str:
        return f"{self.heading}: {self.text}"


class Length(NamedTuple):
    """The unit that lengths are shown in: nanometres if the pixel size is known."""

    per_px: float
    unit: str

    @classmethod
    def of(cls, pixel_size_nm: float | None) -> "Length":
        return cls(pixel_size_nm, "nm") if pixel_size_nm else cls(1.0, "px")

    def __call__(self, length_px: float, digits: int = 3) -> str:
        return f"{rounded(length_px * self.per_px, digits)} {self.unit}"


def with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label


def rounded(value: float, digits: int = 3) -> str:
    """To significant digits, without an exponent for everyday sizes."""
    return f"{float(f'{value:.{digits}g}'):,.10g}"
