"""A small drop held as text, to be altered and written in other forms."""

from datetime import date

import pandas as pd

AS_OF = date(2024, 12, 10)
DAY = 70
SMALL = ("courses", "assessments", "vle", "studentInfo", "studentRegistration", "studentAssessment")


def write(tables, folder, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        rows.to_csv(folder / f"{name}.csv", index=options.get("index_label") is not None, **options)
    return folder


def rewrite(folder, change, encoding="utf-8"):
    for path in folder.glob("*.csv"):
        path.write_bytes(change(path.read_text()).encode(encoding))
    return folder


def in_cohort(rows, name):
    return rows.code_module + "_" + rows.code_presentation == name


def add_rows(tables, table, count=1, **values):
    """Append copies of the table's last row, with these values."""
    rows = tables[table]
    tables[table] = pd.concat([rows, *[rows.tail(1).assign(**values)] * count], ignore_index=True)


def stall(tables, cohort, last_day):
    clicks = tables["studentVle"]
    tables["studentVle"] = clicks[~(in_cohort(clicks, cohort) & (clicks.date.astype(int) > last_day))]
