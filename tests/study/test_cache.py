import math

import numpy as np
import pytest

from nesydrop.study.cache import ResultCache


def interrupted(folder):
    (folder / "half").touch()
    raise KeyboardInterrupt


def test_a_finished_result_is_not_made_again(tmp_path):
    first = ResultCache(tmp_path).get("a", "key", lambda folder: {"counts": np.arange(2), "auc": math.nan})
    again = ResultCache(tmp_path).get("a", "key", interrupted)
    assert first.result["counts"] == again.result["counts"] == [0, 1]
    assert math.isnan(again.result["auc"])


def test_an_interrupted_result_is_made_again_from_nothing(tmp_path):
    cache = ResultCache(tmp_path)
    cache.get("a", "old", lambda folder: {})
    with pytest.raises(KeyboardInterrupt):
        cache.get("a", "new", interrupted)
    assert cache.find("a", "new") is None
    assert cache.get("a", "new", lambda folder: {"left": list(folder.iterdir())}).result == {"left": []}
    assert cache.find("a", "old") is None
