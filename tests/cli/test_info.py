import json

import numpy as np
import tifffile


def test_channels_are_listed_without_being_chosen(simpa, tmp_path):
    about = {"axes": "TCYX", "Channel": {"Name": ["GFP", "Cy5"]}, "PhysicalSizeX": 0.1}
    tifffile.imwrite(path := tmp_path / "a.ome.tif", np.ones((5, 2, 8, 9), "u2"), metadata=about)
    shown = json.loads(simpa("info", path, "--json").stdout)
    assert (shown["shape"], shown["dtype"], shown["pixel_size_nm"]) == ([5, 8, 9], "uint16", 100)
    assert shown["channels"] == ["GFP", "Cy5"]
    assert "Channels: GFP, Cy5" in simpa("info", path).stdout


def test_a_cut_file_is_described_with_a_note(simpa, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.ones((10, 32, 32), "u2"))
    path.write_bytes(path.read_bytes()[:9000])
    result = simpa("info", path, "--json")
    assert json.loads(result.stdout)["shape"][0] == 4
    assert json.loads(result.stdout)["pixel_size_nm"] is None
    assert "4 to 9" in result.stderr


def test_another_file_gets_one_sentence(simpa, tmp_path):
    (tmp_path / "a.tif").write_text("text")
    result = simpa("info", tmp_path / "a.tif")
    assert (result.exit_code, result.stderr) == (1, "Error: a.tif is not a TIFF file.\n")
