"""Finding rows by their keys."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


class KeyIndex:
    """The positions of a table's rows, by columns that are categorical or small whole numbers."""

    def __init__(self, rows: pd.DataFrame, columns: Sequence[str]) -> None:
        self._values = {name: pd.Index(np.asarray(rows[name].unique())) for name in columns}
        self._keys = pd.Index(self._combined(rows))

    def positions(self, rows: pd.DataFrame) -> np.ndarray:
        """For each of `rows`, the position of the row with its key, or -1."""
        return self._keys.get_indexer(self._combined(rows))

    def _combined(self, rows: pd.DataFrame) -> np.ndarray:
        combined = np.zeros(len(rows), np.int64)
        for name, known in self._values.items():
            column = rows[name]
            if isinstance(column.dtype, pd.CategoricalDtype):
                codes = np.append(known.get_indexer(column.cat.categories), -1)[column.cat.codes]
            else:
                codes = known.get_indexer(column)
            combined = combined * (len(known) + 1) + codes + 1
        return combined


def take(values: pd.Series, positions: np.ndarray) -> np.ndarray:
    """Whole numbers at those positions, and -1 where the position is -1."""
    return np.append(values.to_numpy(np.int64), -1)[positions]
