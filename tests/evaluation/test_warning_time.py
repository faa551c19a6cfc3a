import numpy as np
import pandas as pd

from nesydrop.evaluation.backtest.run import warning_time


def test_warning_runs_from_the_first_day_within_capacity_to_leaving():
    riskiest = {10: "a", 20: "a", 30: "b", 40: "c", 45: "stays"}
    left = {"a": 50, "b": 55, "c": 100, "unwarned": 60, "undated": np.nan, "stays": np.nan}
    rows = pd.DataFrame(
        {
            "code_module": "AAA",
            "code_presentation": "2023J",
            "id_student": student,
            "day": day,
            "risk": 0.9 if student == top else 0.8,
            "date_unregistration": left[student],
            "final_result": "Pass" if student == "stays" else "Withdrawn",
        }
        for day, top in riskiest.items()
        for student in left
    )
    found = warning_time(rows, capacity=0.2)
    # The three warnings are of 40, 25 and 60 days.
    assert (found.withdrawals, found.warned.value, found.median_days.value) == (4, 0.75, 40)
    assert warning_time(rows.assign(final_result="Pass"), 0.2) is None
