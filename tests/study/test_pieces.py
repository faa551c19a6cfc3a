import math

import numpy as np
import pytest

from nesydrop.study.cache import Pieces


def interrupted(folder):
    (folder / "half").touch()
    raise KeyboardInterrupt


def test_a_finished_piece_is_not_made_again(tmp_path):
    first = Pieces(tmp_path).get("a", "key", lambda folder: {"counts": np.arange(2), "auc": math.nan})
    again = Pieces(tmp_path).get("a", "key", interrupted)
    assert first.result["counts"] == again.result["counts"] == [0, 1]
    assert math.isnan(again.result["auc"])


def test_an_interrupted_piece_is_made_again_from_nothing(tmp_path):
    pieces = Pieces(tmp_path)
    pieces.get("a", "old", lambda folder: {})
    with pytest.raises(KeyboardInterrupt):
        pieces.get("a", "new", interrupted)
    assert pieces.find("a", "old") is None
    assert pieces.find("a", "new") is None
    assert pieces.get("a", "new", lambda folder: {"left": list(folder.iterdir())}).result == {"left": []}
