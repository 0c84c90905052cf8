from fnngen.studies.association import power


def test_power_summary_has_row_for_each_effect(monkeypatch):
    monkeypatch.setattr(power, "TRAITS_PER_REPLICATE", 1)
    summary = power.summarise_outcomes(power.run_replicates(range(1, 2), seed=3))
    assert list(summary) == ["effect", "test", "traits", "power", "coverage"]
    assert set(summary.query("test == 'score'").effect) == set(power.EFFECTS)
    assert (summary.traits == 1).all()
