import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def make_rows():
    """Calibrated, made-up risks of people who are each scored on every one of `days`."""

    def make(people=2000, days=(14, 56), seed=0):
        random = np.random.default_rng(seed)
        risk = random.beta(2, 3, people)
        students = pd.DataFrame(
            {
                "code_module": random.choice(["AAA", "BBB"], people),
                "code_presentation": "2023J",
                "id_student": [str(number) for number in range(people)],
                "risk": risk,
                "dropout": (random.random(people) < risk).astype(float),
                "gender": random.choice(["F", "M"], people),
                "disability": random.choice(["N", "Y"], people, p=[0.9, 0.1]),
                "age_band": random.choice(["0-35", "35-55", "55<="], people, p=[0.7, 0.295, 0.005]),
                "imd_band": random.choice(np.array(["0-10%", "50-60%", "90-100%", None]), people),
            }
        )
        return students.merge(pd.DataFrame({"day": days}), how="cross")

    return make
