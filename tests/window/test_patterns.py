from collections import Counter

import numpy as np

from napari_simpa.window import patterns


def test_the_rule_gives_these_numbers_by_on_pixels():
    """Up to four pixels they are those of the thesis's Table 3.3.1."""
    listed = list(patterns.configurations())
    assert len(set(listed)) == len(listed)
    configurations = Counter(pattern.bit_count() for pattern, _ in listed)
    distinct = Counter(pattern.bit_count() for pattern in {pattern for pattern, _ in listed})
    assert [distinct[n] for n in range(1, 10)] == [4, 14, 28, 45, 52, 48, 30, 9, 1]
    expected = [8, 48, 208, 648, 1628, 2908, 4110, 3778, 3312]
    assert [configurations[n] for n in range(1, 10)] == expected


def test_two_neighbouring_pixels_have_the_three_configurations_of_example_3_3_1():
    found = {offsets for pattern, offsets in patterns.configurations() if pattern == 0b11}
    assert found == {(1,), (1, 1), (0, 1)}


def test_the_default_grid_is_three_by_three():
    grid = {tuple(point) for point in patterns.realisations(8, 1).round(9)}
    assert grid == {(x, y) for x in (-0.25, 0, 0.25) for y in (-0.25, 0, 0.25)}
    finer = patterns.realisations(16, 2)
    assert len(finer) == 33 and np.allclose(np.abs(finer[17:]).max(axis=1), 0.5)


def test_the_kernels_buffers_hold_the_largest_pattern_and_configuration():
    assert np.diff(patterns.tables().first_group).max() == patterns.MOST_GROUPS
    assert max(len(offsets) for _, offsets in patterns.configurations()) == patterns.MOST_MOLECULES
