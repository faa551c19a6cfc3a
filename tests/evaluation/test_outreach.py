import numpy as np
import pandas as pd

from nesydrop.evaluation.backtest.outreach import Contacts, replay_contacts
from nesydrop.evaluation.fairness import ATTRIBUTES

STUDENTS = pd.DataFrame(
    [
        ("gone", 0.9, np.nan, "Withdrawn", 3),
        ("leaves", 0.8, 0.7, "Withdrawn", 28),
        ("fades", 0.7, 0.6, "Fail", 34),
        ("fails", 0.6, 0.5, "Fail", 200),
        ("passes", 0.1, np.nan, "Pass", 200),
    ],
    columns=["id_student", "risk", "priority_score", "final_result", "last_seen"],
)


def term(students, days=(14, 21, 28, 35)):
    rows = students.merge(pd.DataFrame({"day": days}), how="cross")
    rows = rows.assign(code_module="A", code_presentation="J", days_silent=0, **dict.fromkeys(ATTRIBUTES))
    return rows.assign(dropout=(rows.final_result != "Pass").astype(float))


def test_each_order_contacts_its_highest_once_and_never_a_blank():
    (replay,) = replay_contacts(term(STUDENTS), (0.2,))
    assert replay.orders["priority_score"] == Contacts(3, 2, 1, 1, 0, 0)
    assert replay.orders["risk"] == Contacts(4, 1, 1, 0, 1, 0)


def test_groups_share_out_those_reached_and_a_small_one_is_not_shown():
    many = STUDENTS.loc[[3] * 50].assign(id_student=[str(number) for number in range(50)])
    rows = term(many.assign(priority_score=np.arange(50.0)), days=(14,))
    rows["gender"] = ["F"] * 40 + ["M"] * 10
    (replay,) = replay_contacts(rows, (0.5,))
    women, men = (group for group in replay.groups if group.attribute == "gender")
    assert (women.dropouts, women.in_time["priority_score"]) == (40, 15)
    assert (men.dropouts, men.in_time) == (10, None)
