import h5py
import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_simpa.columns import COLUMNS
from napari_simpa.errors import SimpaError
from napari_simpa.io.table import Table
from napari_simpa.io.tables import read_table, write_table

SUFFIXES = [".csv", ".hdf5", ".parquet"]
CLEAN = (
    '"id","frame","x [nm]","y [nm]","intensity [photon]","uncertainty_xy [nm]"\n'
    "1,1,50.0,1250.5,900.25,10.0\n"
    "2,3,250.125,150.0,1200.5,20.0\n"
)


def random_table(seed, count, pixel_size_nm=100.0):
    rng = np.random.default_rng(seed)
    columns = {name: rng.uniform(0.1, 200, count).astype(c.dtype) for name, c in COLUMNS.items()}
    return Table(pd.DataFrame(columns), (200, 256, 300), pixel_size_nm)


def read_text(folder, text, pixel_size_nm=100):
    (folder / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(folder / "a.csv", pixel_size_nm)


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=20)
@given(seed=st.integers(0), count=st.integers(0, 30), size=st.none() | st.floats(10, 500))
def test_round_trip(tmp_path_factory, suffix, seed, count, size):
    table, path = random_table(seed, count, size), tmp_path_factory.mktemp("t") / f"ä b{suffix}"
    write_table(table, path)
    back = read_table(path, size if suffix == ".csv" else None)
    expected = table.rows if count else table.rows[["frame", "x_px", "y_px"]]
    pd.testing.assert_frame_equal(back.rows[expected.columns], expected, atol=1e-4, rtol=1e-6)
    assert back.pixel_size_nm == size and (suffix == ".csv" or back.shape == table.shape)


def test_the_first_pixel_and_frame_in_each_convention(tmp_path):
    rows = pd.DataFrame({"frame": [0], "x_px": [0.0], "y_px": [2.0], "sigma_px": [np.nan]})
    write_table(Table(rows, (5, 8, 9), 100), tmp_path / "nm.csv")
    assert (tmp_path / "nm.csv").read_text() == '"id","frame","x [nm]","y [nm]"\n1,1,50,250\n'
    write_table(Table(rows, (5, 8, 9)), tmp_path / "px.csv")
    assert (tmp_path / "px.csv").read_text() == '"id","frame","x [px]","y [px]"\n1,1,0.5,2.5\n'
    write_table(Table(rows, (5, 8, 9), 100), tmp_path / "a.hdf5")
    with h5py.File(tmp_path / "a.hdf5") as file:
        locs = file["locs"][()]
    floats = [(name, "<f4") for name in ("x", "y", "photons", "sx", "sy", "bg", "lpx", "lpy")]
    assert locs.dtype == [("frame", "<u4"), *floats]
    assert locs.tolist() == [(0, 0, 2, 0, 0, 0, 0, 0, 0)]
    info = yaml.safe_load((tmp_path / "a.yaml").read_text())
    assert [info[key] for key in ("Frames", "Height", "Width", "Pixelsize")] == [5, 8, 9, 100]


def test_a_molecules_last_frame_counts_like_its_first(tmp_path):
    rows = pd.DataFrame({"frame": [2], "x_px": [0.0], "y_px": [2.0], "last_frame": [4]})
    write_table(Table(rows, (5, 8, 9), 100), tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv")["last_frame"][0] == 5
    assert read_table(tmp_path / "a.csv").rows["last_frame"][0] == 4


def test_rows_that_picasso_will_skip_are_counted(tmp_path):
    rows = pd.DataFrame({"frame": [0, 1], "x_px": [-0.2, 1], "y_px": [2.0, 2]})
    assert "skip 1 of the 2" in write_table(Table(rows, (5, 8, 9), 100), tmp_path / "a.hdf5")[0]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace(".", ","),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.upper().replace('"', ""),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("_xy", "").replace("[nm]", "(nm)"),
        CLEAN.rstrip(),
        "sep=,\nCell 3, 5 May\n\n" + CLEAN,
        CLEAN.replace('"id"', "note").replace("\n1,", "\nschön,").encode("cp1252"),
    ],
)
def test_a_spreadsheets_copy_reads_the_same(tmp_path, text):
    rows = read_text(tmp_path, text).rows
    assert list(rows) == ["frame", "x_px", "y_px", "uncertainty_px", "photons"]
    np.testing.assert_allclose(rows, [[0, 0, 12.005, 0.1, 900.25], [2, 2.00125, 1, 0.2, 1200.5]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.replace("1250.5", '"1,250.5"'), "decimals or thousands"),
        (CLEAN.replace(",", ";").replace("50.0", "50,0"), "decimals or thousands"),
        ('frame,x [nm],y [nm]\n1,"1,250",7\n', "decimals or thousands"),
        (CLEAN.replace("150.0", "1-Mar"), "Line 3 .*'1-Mar'"),
        (CLEAN.replace("150.0", ""), r"Line 3 .* no number under 'y \[nm\]'"),
        (CLEAN + "Total,4,300.1,1400.5,2100.75,30\n", "Line 4 .*'Total'"),
        (CLEAN + ",4,300.1,1400.5,2100.75,30\n", "Line 4 .* no number"),
        (CLEAN[:-12], "Line 3 .* cut short"),
        (CLEAN.replace("frame", "Slice"), "no column titled 'frame'"),
        (CLEAN.replace(" [nm]", ""), "no known unit"),
        (CLEAN.replace('"id"', "x [px]"), "2 columns"),
        (CLEAN.replace("2,3,", "2,3.5,"), "whole number"),
        (CLEAN.replace("150.0", "1e30"), "outside the limits"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, text, cause):
    with pytest.raises(SimpaError, match=cause):
        read_text(tmp_path, text)


def test_nanometres_need_no_pixel_size_until_pixels_are_asked_for(tmp_path):
    table = read_text(tmp_path, CLEAN, None)
    write_table(table, tmp_path / "b.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "b.csv")["x [nm]"], [50, 250.125])
    with pytest.raises(SimpaError, match="--pixel-size"):
        write_table(table, tmp_path / "b.hdf5")
    (tmp_path / "a-protocol.txt").write_text('{\n  "offset": 414.0,\n  "pixelSize": 50.0\n}')
    assert read_table(tmp_path / "a.csv").rows["x_px"][0] == 0.5


def test_a_pixel_size_in_micrometres_is_refused(tmp_path):
    with pytest.raises(SimpaError, match="is in nm"):
        read_text(tmp_path, CLEAN, 0.1)


def test_rows_outside_any_image_are_counted(tmp_path):
    assert "1 rows have a negative" in read_text(tmp_path, CLEAN.replace(",50.0", ",-5")).notes[0]


@pytest.mark.parametrize("size", ["107,5", "130 nm"])
def test_a_pixel_size_typed_into_picassos_yaml_is_named(tmp_path, size):
    write_table(random_table(0, 3, None), tmp_path / "a.hdf5")
    with (tmp_path / "a.yaml").open("a") as file:
        file.write(f"Pixelsize: {size}\n")
    with pytest.raises(SimpaError, match=f"'Pixelsize' as '{size}'"):
        read_table(tmp_path / "a.hdf5")


def test_our_own_column_names_keep_our_conventions(tmp_path):
    rows = read_text(tmp_path, "frame,x_px,y_px,molecule\n1,2.0,3.0,7\n", None).rows
    assert rows.to_numpy().tolist() == [[1, 2, 3, 7]]


def test_a_table_that_fills_a_sheet_may_have_lost_rows(tmp_path):
    (path := tmp_path / "a.csv").write_text("frame,x [nm],y [nm]\n" + "1,2,3\n" * (2**20 - 1))
    assert "later rows may be lost" in read_table(path).notes[0]


def test_an_imported_title_stays_text(tmp_path):
    write_table(read_text(tmp_path, CLEAN.replace('"id"', "=1+1")), tmp_path / "b.csv")
    assert "'=1+1" in pd.read_csv(tmp_path / "b.csv")


def test_picassos_yaml_runs_no_code(tmp_path):
    write_table(random_table(0, 3), tmp_path / "a.hdf5")
    with (tmp_path / "a.yaml").open("a") as file:
        file.write(f"---\nPixelsize: 65\nStep: !!python/object/apply:os.mkdir ['{tmp_path}/x']\n")
    assert read_table(tmp_path / "a.hdf5").pixel_size_nm == 65
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("existing", "new"), [*((f"a{s}",) * 2 for s in SUFFIXES), ("a.yaml", "a.hdf5")]
)
def test_nothing_is_overwritten_or_left_behind(tmp_path, existing, new):
    (tmp_path / existing).write_text("precious")
    with pytest.raises(SimpaError, match="already exists"):
        write_table(random_table(0, 3), tmp_path / new)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=60)
@given(data=st.data())
def test_cut_at_any_byte(tmp_path_factory, suffix, data):
    path = tmp_path_factory.mktemp("cut") / f"a{suffix}"
    write_table(random_table(1, 12), path)
    whole, content = read_table(path, 100).rows, path.read_bytes()
    path.write_bytes(cut := content[: data.draw(st.integers(0, len(content) - 1))])
    try:
        table = read_table(path, 100)
    except SimpaError:
        return
    # Nothing tells a CSV that was cut after a line from a shorter one.
    assert suffix == ".csv" and (cut.endswith(b"\n") or "cut short" in table.notes[-1])
    sure = max(len(table.rows) - bool(table.notes), 0)
    if sure:
        pd.testing.assert_frame_equal(table.rows[:sure], whole[:sure])


def test_real_tables(shared):
    path = shared / "data/tables/thunderstorm.csv"
    rows, theirs = read_table(path, 80).rows, pd.read_csv(path)
    np.testing.assert_allclose((rows["x_px"] + 0.5) * 80, theirs["x [nm]"], rtol=1e-6)
    np.testing.assert_array_equal(rows["frame"] + 1, theirs["frame"])
    path = shared / "data/tables/testdata_locs.hdf5"
    table = read_table(path)
    with h5py.File(path) as file:
        np.testing.assert_array_equal(table.rows["y_px"], file["locs"]["y"])
    assert (table.shape, table.pixel_size_nm) == ((1000, 32, 32), 130)
