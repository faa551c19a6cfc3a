"""Everything that is held about one person, and nothing about anybody else."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.pipeline.audit import record_action
from nesydrop.pipeline.cases import stored_ledger
from nesydrop.pipeline.contacts import stored_contacts
from nesydrop.pipeline.data import stored_rosters
from nesydrop.pipeline.exports import cohort_prefix, scores_prefix
from nesydrop.pipeline.out_folder import make_private_folder
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.csv_files import read_csv
from nesydrop.reports.disclosure import write_disclosure
from nesydrop.reports.exports import INTERVENTIONS, SCORES
from nesydrop.reports.redaction import Redactor
from nesydrop.services.store import THREADS, Store
from nesydrop.tables.people import Search, rows_of

FREE_TEXT = {"contacts": "note", "interventions": "action"}
"""The columns that may name another student."""


def disclose(workspace: Workspace, student: str, out: Path) -> Path:
    """Write a page, and a CSV file for each kind of record. The page's path is returned."""
    if out.exists() and any(out.iterdir()):
        raise NesyDropError(
            f"{out} is not empty. Give a new folder, so that it holds this person's data alone."
        )
    store, found, seen, everyone = workspace.store, defaultdict(list), set(), set()
    with workspace.scratch() as scratch:
        search = Search(frozenset([student]), scratch)
        for dataset in workspace.versions.each():
            for course in search.courses_in(dataset):
                if (fingerprint := dataset.fingerprint(course.name)) not in seen:
                    seen.add(fingerprint)
                    everyone.update(dataset.students(course.name).id_student)
                    for table, rows in rows_of(dataset, course, student):
                        found[table].append(rows)
    ledger, roster, contacts = stored_ledger(store), stored_rosters(store), stored_contacts(store)
    shared = {"roster": roster, "cases": ledger.history, "trial": ledger.draws, "contacts": contacts}
    for name, rows in shared.items():
        found[name].append(rows[rows.id_student == student])
    cohorts = {cohort_prefix(course.name) for course in search.cohorts}
    prefixes = [*cohorts, *map(scores_prefix, cohorts)]
    for name in (SCORES, INTERVENTIONS):
        found[Path(name).stem] = _rows(store, prefixes, f"/{name}", student)
    found["set_aside"] = _rows(store, ["validation"], ".csv", student)

    tables = {
        name: pd.concat(parts).drop_duplicates() for name, parts in found.items() if any(map(len, parts))
    }
    if not tables:
        raise NesyDropError(f"Nothing is held about a student {student}. Spell it as id_student does.")
    own, others = ({*rows[["name", "email"]].stack().dropna()} for rows in (found["roster"][0], roster))
    redactor = Redactor(frozenset({*everyone, *roster.id_student} - {student}), others - own - {""})
    for name, column in FREE_TEXT.items():
        if name in tables:
            text = tables[name][column]
            tables[name][column] = text.map({value: redactor.prose(value) for value in set(text)})
    make_private_folder(out)
    out.chmod(0o700)
    record_action(workspace, "disclosure", f"Of student {student}.")
    return write_disclosure(out, student, workspace.today, tables)


def _rows(store: Store, prefixes: list[str], ending: str, student: str) -> list[pd.DataFrame]:
    def read(key: str) -> pd.DataFrame:
        rows = read_csv(BytesIO(store.read(key) or b"id_student"))
        return rows[rows.id_student == student] if "id_student" in rows else rows.head(0)

    keys = [entry.key for prefix in prefixes for entry in store.list(prefix) if entry.key.endswith(ending)]
    with ThreadPoolExecutor(THREADS) as threads:
        return [rows for rows in threads.map(read, keys) if len(rows)]
