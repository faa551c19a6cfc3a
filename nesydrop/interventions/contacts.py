"""Contacts: the records that staff hand back, and which of them stand.

Records are only ever added, in the order received. A mistake is put right by a later record.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from nesydrop.interventions.terms import Outcome
from nesydrop.tables.schema import COHORT

IDENTITY = [*COHORT, "id_student", "date", "outcome", "staff", "note", "record_id"]
"""Two rows that agree on these are one record."""
COLUMNS = [*IDENTITY, "recorded_at", "undoes", "received_at"]
OPTING = (Outcome.OPTED_OUT, Outcome.OPTED_IN)


def timestamp(moment: datetime) -> str:
    """A moment in UTC, as text that sorts in order of time and after its own date."""
    return f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z"


def as_contacts(rows: pd.DataFrame | None = None) -> pd.DataFrame:
    """`rows` with every column, as text. One with no `received_at` counts as received on its date."""
    contacts = pd.DataFrame(rows).reindex(columns=COLUMNS).astype("str").fillna("")
    return contacts.assign(
        received_at=contacts.received_at.mask(contacts.received_at == "", contacts.date + "T")
    )


def add_contacts(known: pd.DataFrame, files: Sequence[pd.DataFrame], now: datetime) -> pd.DataFrame:
    """`known`, followed by the records that it lacks from these files, which are in order of arrival.

    A file may say contacted, undo, contacted of one student on one day, so repeats are told apart by count.
    A typed opt-out may also repeat one that was taken back, and is never passed over if it would stand.
    """
    if not files:
        return known
    rows = pd.concat([file.assign(file=n) for n, file in enumerate(files)], ignore_index=True)
    rows = _in_order(rows.assign(received_at=timestamp(now))).sort_values("file", kind="stable")
    is_doubled = (rows[IDENTITY] == rows.groupby(["file", "id_student"])[IDENTITY].shift()).all(axis=1)
    rows = rows[~is_doubled & ~(rows.duplicated(IDENTITY) & (rows.record_id != ""))]
    both = pd.concat([known[among(known.id_student, set(rows.id_student))].assign(file=-1), rows])
    both["repeat"] = both.groupby(["file", *IDENTITY]).cumcount()
    new = both[~both.duplicated([*IDENTITY, "repeat"]) & (both.file >= 0)]
    contacts = pd.concat([known, new[COLUMNS]], ignore_index=True)
    last = rows.drop_duplicates("id_student", keep="last")
    again = last[(last.outcome == Outcome.OPTED_OUT) & (last.record_id == "")]
    again = again.loc[~among(again.id_student, opted_out(contacts)), COLUMNS]
    would_stand = among(again.id_student, opted_out(pd.concat([contacts, again], ignore_index=True)))
    return pd.concat([contacts, again[would_stand]], ignore_index=True)


def standing(contacts: pd.DataFrame) -> pd.DataFrame:
    """The records that no `undo` cancels, oldest first.

    An undo cancels the record that it names or, if it names none, the last one received for that enrolment.
    """
    is_undo = contacts.outcome == Outcome.UNDO
    cancelled = set(contacts.index[is_undo])
    concerned = contacts[among(contacts.id_student, set(contacts.id_student[is_undo]))]
    named = set(zip(concerned.id_student, concerned.undoes, strict=True))
    earlier: dict[tuple, list] = defaultdict(list)
    for row in concerned.itertuples():
        stack = earlier[row.code_module, row.code_presentation, row.id_student]
        if row.outcome == Outcome.UNDO:
            if stack and not row.undoes:
                cancelled.add(stack.pop())
        elif row.record_id and (row.id_student, row.record_id) in named:
            cancelled.add(row.Index)
        else:
            stack.append(row.Index)
    return _in_order(contacts.drop(index=list(cancelled)))


def opted_out(contacts: pd.DataFrame) -> frozenset[str]:
    """The people whose opt-out stands. It holds on every module, and whatever its date."""
    concerned = set(contacts.id_student[contacts.outcome == Outcome.OPTED_OUT])
    records = standing(contacts[among(contacts.id_student, concerned)])
    last = records[records.outcome.isin(OPTING)].drop_duplicates("id_student", keep="last")
    return frozenset(last.id_student[last.outcome == Outcome.OPTED_OUT])


def among(values: pd.Series, wanted: Container[str]) -> np.ndarray:
    """`Series.isin`, which on text takes seconds to prepare a large set."""
    return np.fromiter(map(wanted.__contains__, values.tolist()), bool, len(values))


def by_person(rows: Iterable[Any]) -> dict[str, list[Any]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.id_student].append(row)
    return grouped


def _in_order(contacts: pd.DataFrame) -> pd.DataFrame:
    moment = contacts.recorded_at.mask(contacts.recorded_at == "", contacts.received_at)
    return contacts.loc[(contacts.date + moment).sort_values(kind="stable").index]
