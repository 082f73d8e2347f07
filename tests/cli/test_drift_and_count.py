import json

import pandas as pd
import pytest


def test_drift_moves_exports_until_undone(simpa, drifting_table, tmp_path):
    table, _ = drifting_table

    def exported(name):
        assert simpa("export", table, tmp_path / name).exit_code == 0
        return pd.read_csv(tmp_path / name)[["x [nm]", "y [nm]"]]

    before = exported("before.csv")
    assert "Drift blurs positions by" in simpa("drift", table).stdout
    assert (exported("corrected.csv") - before).abs().max().max() > 50
    assert simpa("drift", table, "--undo").exit_code == 0
    assert exported("after.csv").equals(before)


def test_count_corrects_drift_first(simpa, drifting_table):
    table, truth = drifting_table
    result = simpa("count", table, "--json")
    figures = json.loads(result.stdout)
    assert "The drift is now corrected" in result.stderr
    assert figures["molecules"] == pytest.approx(truth, rel=0.05)
    assert figures["molecules_low"] <= figures["molecules"] <= figures["molecules_high"]
    assert figures["linked"] > 2 * truth
    again = simpa("count", table)
    assert again.stdout.startswith(f"{figures['molecules']:,} molecules")
    assert "corrected" not in again.stderr


def test_too_few_localisations_are_named(simpa, drifting_table, tmp_path):
    few = tmp_path / "few.csv"
    pd.read_csv(drifting_table[0])[:40].to_csv(few, index=False)
    refused = simpa("drift", few)
    assert refused.exit_code == 1
    assert "too few localisations" in refused.stderr
    counted = simpa("count", few)
    assert counted.exit_code == 0
    assert "The count assumes none" in counted.stderr
