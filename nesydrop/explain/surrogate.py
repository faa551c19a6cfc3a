"""LIME's local linear model, with the `lime` library's default kernel and penalty."""

import numpy as np

KERNEL_WIDTH = 0.75
RIDGE_PENALTY = 1.0


def surrogate_solver(same: np.ndarray) -> np.ndarray:
    """The [..., features, samples] matrix that takes the samples' risks to LIME's weights.

    `same` is [..., samples, features]: true where a sample keeps the student's own value.
    """
    features = same.shape[-1]
    closeness = np.exp(-(~same).sum(axis=-1, keepdims=True) / (2 * KERNEL_WIDTH**2 * features))
    centred = same - (same * closeness).sum(axis=-2, keepdims=True) / closeness.sum(axis=-2, keepdims=True)
    weighted = (centred * closeness).swapaxes(-1, -2)
    return np.linalg.solve(weighted @ centred + RIDGE_PENALTY * np.eye(features), weighted)
