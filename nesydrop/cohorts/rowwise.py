"""Statistics along the rows of a matrix in which NaN means "nothing here"."""

import numpy as np


def ratio(top: np.ndarray, bottom: np.ndarray | float) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return top / np.where(np.asarray(bottom) > 0, bottom, np.nan)


def mean(values: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    return ratio(np.nansum(values * weights, axis=1), (~np.isnan(values) * weights).sum(axis=1))


def spread(values: np.ndarray) -> np.ndarray:
    return np.sqrt(mean((values - mean(values)[:, None]) ** 2))


def lowest(values: np.ndarray) -> np.ndarray:
    return np.fmin.reduce(values, axis=1, initial=np.nan)


def highest(values: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(values, axis=1, initial=np.nan)


def last(values: np.ndarray) -> np.ndarray:
    position = np.where(np.isnan(values), np.nan, np.arange(values.shape[1]))
    return mean(np.where(position == highest(position)[:, None], values, np.nan))


def slope(values: np.ndarray) -> np.ndarray:
    """Least-squares change from one value to the next, skipping gaps. NaN with fewer than two."""
    order = np.where(np.isnan(values), np.nan, np.cumsum(~np.isnan(values), axis=1))
    centred = order - mean(order)[:, None]
    return ratio(np.nansum(centred * values, axis=1), np.nansum(centred**2, axis=1))
