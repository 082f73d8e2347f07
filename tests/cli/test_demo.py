from pathlib import Path

import pandas as pd


def test_the_demo_runs_twice_and_overwrites_nothing(simpa, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick = ("demo", "--headless", "--set", "effort=fast", "--set", "frames.stop=40")
    assert simpa(*quick, "--set", "model=window").exit_code == 0
    Path("simpa-demo/localizations.csv").write_text("mine")
    assert simpa(*quick).exit_code == 0
    assert Path("simpa-demo/localizations.csv").read_text() == "mine"
    assert len(pd.read_csv("simpa-demo-2/localizations.csv")["x [nm]"]) > 500
    assert Path("simpa-demo-2/reconstruction.png").read_bytes().startswith(b"\x89PNG")
