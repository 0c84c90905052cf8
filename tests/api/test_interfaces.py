"""The API finds a model's optional capabilities by its methods, not by its class."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fnngen
from fnngen.models import interfaces
from fnngen.models.base import Model

BLEND_CAPABILITIES = {
    interfaces.SupportsIntervals,
    interfaces.SupportsTransfer,
    interfaces.SupportsVarianceSummary,
    interfaces.SupportsVariantEffects,
}


class MeanWithCapabilities(Model):
    """A third-party model with fixed intervals and effects, which the tests can recognise."""

    def _fit(self, data):
        self.source_count_ = 0

    def _predict(self, data):
        return np.zeros((len(data), 1))

    def predict_distribution(self, data, level=0.9, observed=None):
        predicted = self.predict_dataset(data)
        return predicted, predicted - level, predicted + level

    def variant_effects(self, covariates, times):
        return np.arange(self.n_features_in_)[:, None]

    def describe_shares(self):
        return "No genetic variance."

    def transferred(self, data):
        target = type(self)()
        self.fit_each([target], [data])
        target.source_count_ = self.source_count_ + 1
        return target

    def describe_transfer(self):
        return f"Transfer number {self.source_count_}."


@pytest.fixture(scope="module")
def trait(study):
    return study["phenotypes"].query("time == 80").drop(columns="time")


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        ("blend", BLEND_CAPABILITIES),
        ("gblup", set()),
        (fnngen.LDCNN(max_epochs=1), {interfaces.SupportsBlockImportance}),
    ],
)
def test_builtin_models_have_expected_capabilities(study, trait, estimator, expected):
    fitted = fnngen.fit(study["genotypes"], trait, model=estimator).estimator
    capabilities = {*BLEND_CAPABILITIES, interfaces.SupportsBlockImportance}
    assert {protocol for protocol in capabilities if isinstance(fitted, protocol)} == expected


def test_third_party_model_gains_capabilities(study, trait, caplog):
    caplog.set_level("INFO", "fnngen")
    model = fnngen.fit(study["genotypes"], trait, model=MeanWithCapabilities())
    assert "No genetic variance." in caplog.text
    assert "No genetic variance." in fnngen.plot_effects(model).get_suptitle()
    assert model.effects().effect.tolist() == list(range(12))
    table = model.predict(study["genotypes"], level=0.8)
    assert_allclose(table.high - table.low, 1.6)
    fnngen.fit(study["genotypes"], trait.assign(value=trait.value + 1), source=model)
    assert "Transfer number 1." in caplog.text
