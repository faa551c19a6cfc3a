"""Each kind of stored file, without some people. One that does not hold them comes back as it is."""

import csv
import gzip
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from html import unescape
from io import BytesIO, StringIO
from typing import Any

import pandas as pd

from nesydrop.reports.csv_files import ENCODING, without_students
from nesydrop.reports.pages import render
from nesydrop.reports.tutors.cards import embedded
from nesydrop.reports.tutors.report import PAGE_MARK, without_people

MASK = "[removed]"
SHORT = 5
"""A shorter identifier could be any count or word, so in prose it is masked only where marked as one."""
PROSE = ("override", "detail", "title", "remedy", "error")
"""The fields of JSON records that people write, or that quote a row."""
INNERMOST_ROW = re.compile(r"<tr\b(?:(?!<tr\b).)*?</tr>", re.DOTALL)
SAMPLE_CELL = re.compile(r'<td(?: class="culprit")?>([^<]*)</td>')


@dataclass(frozen=True)
class Redactor:
    people: frozenset[str]
    names: Collection[str] = ()
    """Their names and addresses."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """Staff's notes on others that mention them, each with its replacement."""

    def prose(self, text: str) -> str:
        folded = text.lower()
        found = [term for term in (*self.names, *self.people) if term.lower() in folded]
        for term in sorted(found, key=len, reverse=True):
            is_short = len(term) < SHORT and term in self.people
            before = r"""(?:(?<=['"(])|(?<=student ))""" if is_short else r"(?<!\w)(?<!\d[.,])"
            text = re.sub(rf"{before}{re.escape(term)}(?!\w|[.,]\d)", MASK, text, flags=re.IGNORECASE)
        return text

    def csv(self, content: bytes) -> bytes:
        rows = list(csv.reader(StringIO(content.decode(ENCODING), newline="")))
        if not rows or "id_student" not in rows[0]:
            return content
        at = rows[0].index("id_student")
        kept = [row for row in rows if row[at].removeprefix("'").strip() not in self.people]
        csv.writer(text := StringIO(newline="")).writerows(kept)
        return content if len(kept) == len(rows) else text.getvalue().encode(ENCODING)

    def interventions(self, content: bytes) -> bytes:
        edited = without_students(content, self.people)
        return content if edited.splitlines() == content.splitlines() else edited

    def lines(self, content: bytes) -> bytes:
        """A delimited file as staff saved it, in whatever state."""
        if b"\0" in content:
            raise ValueError("It is UTF-16, or not text.")
        cells = re.compile(r"[^,;|\t\r\n]+").findall
        kept = (
            self.prose(line)
            for line in content.decode(errors="surrogateescape").splitlines(keepends=True)
            if self.people.isdisjoint(cell.strip(" \"'\ufeff") for cell in cells(line))
        )
        return "".join(kept).encode(errors="surrogateescape")

    def parquet(self, content: bytes) -> bytes:
        rows = pd.read_parquet(BytesIO(content))
        is_theirs = rows.id_student.isin(self.people)
        return rows[~is_theirs].to_parquet(index=False) if is_theirs.any() else content

    def record(self, content: bytes) -> bytes:
        record = json.loads(content)
        return content if (edited := self._value(record)) == record else json.dumps(edited, indent=1).encode()

    def page(self, content: bytes) -> bytes:
        """A tutor's or a cohort's. One of 0.1.0 cannot be edited, and is withdrawn."""
        if (edited := self._students(page := content.decode())) is not None:
            return edited.encode()
        return content if self.prose(page) == page else render("withdrawn.html").encode()

    def sections(self, content: bytes) -> bytes:
        """The parts from which tutors' pages are assembled."""
        before = gzip.decompress(content)
        for part in (parts := json.loads(before)).values():
            section = part["section"]
            section["lines"] = (self._students("\n".join([PAGE_MARK, *section["lines"]])) or "").split("\n")[
                1:
            ]
            section["open_cases"] = [row for row in section["open_cases"] if row["id"] not in self.people]
            part["students"] = [student for student in part["students"] if student not in self.people]
        after = json.dumps(parts).encode()
        return content if after == before else gzip.compress(after, 1, mtime=0)

    def validation_page(self, content: bytes) -> bytes:
        def row(found: re.Match[str]) -> str:
            return found[0] if self.people.isdisjoint(map(unescape, SAMPLE_CELL.findall(found[0]))) else ""

        head, start, body = INNERMOST_ROW.sub(row, content.decode()).partition("<body>")
        if self.prose(body) != body:
            body = re.sub(r"(?<=>)[^<]+", lambda text: self.prose(text[0]), body)
        return (head + start + body).encode()

    def _students(self, page: str) -> str | None:
        for note, masked in self.notes.items():
            page = page.replace(str(embedded(note)), str(embedded(masked)))
        return without_people(page, self.people)

    def _value(self, value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {key: self._value(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self._value(item) for item in value if not self._is_theirs(item)]
        return self.prose(value) if isinstance(value, str) and name in PROSE else value

    def _is_theirs(self, item: Any) -> bool:
        """An identifier, a sample row, or Great Expectations' count of a value."""
        if isinstance(item, dict):
            row = item["values"] if isinstance(item.get("values"), dict) else item
            item = row.get("id_student") or row.get("value")
        return isinstance(item, str) and item in self.people
