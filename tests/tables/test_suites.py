import gc
import json
import weakref

import pandas as pd

from nesydrop.shipped import shipped_suites
from nesydrop.tables.validate.suites import read_suites


def test_a_checked_batch_is_not_kept_in_memory(tmp_path):
    for suite in shipped_suites().glob("*.json"):
        check = {"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "date"}}
        (tmp_path / suite.name).write_text(json.dumps({"expectations": [check]}))
    suite, batches = read_suites(tmp_path)["studentVle"], []
    gc.disable()  # As good as what a few large objects get from the collector.
    try:
        for _ in range(5):
            suite.run(rows := pd.DataFrame({"date": range(10)}))
            batches.append(weakref.ref(rows))
        assert [batch() is None for batch in batches[:3]] == [True] * 3
    finally:
        gc.enable()
