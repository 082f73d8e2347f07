"""The Single Molecule Pattern functions (Kiagias 2019, section 3.2).

A pixel near a molecule receives the share 1 - alpha of its peak, where alpha is c times the
distance from the molecule to the pixel's nearest point. SiMPa covers 3x3 pixels and SiMPa_X 5x5.
Lengths are in pixels, and images are indexed [..., row, column].
"""

import numpy as np
from numpy.typing import ArrayLike

SIMPA, SIMPA_X = 3, 5


def c_bound(size: int = SIMPA) -> float:
    """The largest c that keeps alpha under 1, wherever in its pixel the molecule lies."""
    return float(1 / np.hypot(size // 2, size // 2))


def size_correction(radius: float, side: float = 1.0) -> float:
    """g(R, l), which stretches the range of a disc's centre over the whole pixel."""
    if not 0 <= radius < side / 2:
        raise ValueError("A molecule's radius must be under half a pixel.")
    return 1 / (1 - 2 * radius / side)


def from_polar(r: ArrayLike, theta: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The offset (x, y) of the thesis's (r, theta), whose angles turn up the screen."""
    return np.multiply(r, np.cos(theta)), -np.multiply(r, np.sin(theta))


def largest_r(theta: ArrayLike) -> np.ndarray:
    """The distance from a pixel's centre to its border in the direction theta."""
    return 0.5 / np.maximum(np.abs(np.cos(theta)), np.abs(np.sin(theta)))


def distances(x: ArrayLike, y: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    """From points (x, y) to each pixel of an image of this shape, centred on (0, 0)."""

    def gaps(position: ArrayLike, length: int) -> np.ndarray:
        centres = np.arange(length) - (length - 1) / 2
        return np.maximum(np.abs(np.asarray(position)[..., None] - centres) - 0.5, 0)

    return np.hypot(gaps(y, shape[0])[..., :, None], gaps(x, shape[1])[..., None, :])


def alpha(
    x: ArrayLike, y: ArrayLike, c: float, size: int = SIMPA, radius: float = 0.0
) -> np.ndarray:
    """Equations 3.2.1 and 3.2.6, for molecules at (x, y) from the centre of their pixel."""
    g = size_correction(radius)
    return c * distances(np.multiply(x, g), np.multiply(y, g), (size, size))


def alpha_on_edge(y: ArrayLike, c: float, radius: float = 0.0) -> np.ndarray:
    """Equation 3.2.3: 3x4 pixels, for molecules at y along the edge between the middle columns."""
    return c * distances(0.0, np.multiply(y, size_correction(radius)), (3, 4))


def alpha_on_corner(c: float) -> np.ndarray:
    """Equation 3.2.5: 4x4 pixels, for a molecule where the middle four meet."""
    return c * distances(0.0, 0.0, (4, 4))


def spot(
    x: ArrayLike, y: ArrayLike, c: float, size: int = SIMPA, radius: float = 0.0
) -> np.ndarray:
    """The images of molecules whose peak is 1."""
    return 1 - alpha(x, y, c, size, radius)
