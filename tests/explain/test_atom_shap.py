import numpy as np
from scipy.special import expit

from nesydrop.explain.shap import atom_shap, atom_shap_by_library, stratified_background


def test_batched_values_equal_deep_explainers(either_preset):
    rows = np.array([0, 7, 50])
    batched, library = atom_shap(either_preset, rows), atom_shap_by_library(either_preset, rows)
    assert np.abs(library.values).max() > 0.01
    np.testing.assert_allclose(batched.values, library.values, atol=1e-5)
    np.testing.assert_allclose(batched.base, library.base, atol=1e-5)


def test_values_add_up_to_the_forecast(either_preset):
    shap = atom_shap(either_preset)
    np.testing.assert_allclose(expit(shap.base + shap.values.sum(axis=2)), either_preset.forecast, atol=1e-5)


def test_the_background_takes_the_middle_of_each_band_of_risk():
    risk = np.random.default_rng(0).permutation(1000) / 1000
    assert stratified_background(risk, risk, 4).tolist() == [0.125, 0.375, 0.625, 0.875]
