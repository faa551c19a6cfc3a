"""Whatever is done to a drop, it is read rightly or refused: never misread, and never a traceback."""

import csv
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nesydrop.errors import NesyDropError
from nesydrop.tables.read.drop import read_drop
from tests.tables.drops import SMALL, write

TABLES = (*SMALL, "studentVle")


@st.composite
def styles(draw):
    return {
        "sep": draw(st.sampled_from(",;\t|")),
        "quoting": draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        "lineterminator": draw(st.sampled_from(["\n", "\r\n", "\r"])),
        "encoding": draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])),
        "missing": draw(st.sampled_from(["", "?", "NA", "NULL", "\\N", "nan"])),
        "decimal": draw(st.sampled_from(".,")),
        "padding": draw(st.sampled_from(["", " ", "\u00a0"])),
        "case": draw(st.sampled_from([str.lower, str.upper, str.title])),
        "title": draw(st.sampled_from(["", "Report\n", "a;b,c\td|e\n\n", "sep=;\n", "Weight by date\n"])),
        "seed": draw(st.integers(0, 99)),
    }


def restyled(rows, style):
    rows = rows.sample(frac=1, random_state=style["seed"]).sample(frac=1, axis=1, random_state=style["seed"])
    rows = rows.apply(
        lambda cells: (
            style["padding"] + cells.replace("", style["missing"]).str.replace(".", style["decimal"])
        )
    )
    options = {name: style[name] for name in ("sep", "quoting", "lineterminator")}
    title = style["title"].replace("\n", style["lineterminator"])
    return (title + rows.rename(columns=style["case"]).to_csv(index=False, **options)).encode(
        style["encoding"]
    )


@settings(max_examples=10)
@given(st.fixed_dictionaries(dict.fromkeys(TABLES, styles())))
def test_any_mix_of_styles_gives_the_clean_version(clean_tables, clean, chosen):
    with tempfile.TemporaryDirectory() as folder:
        for name, style in chosen.items():
            Path(folder, f"{name}.csv").write_bytes(restyled(clean_tables[name], style))
        assert read_drop(Path(folder), Path(folder, "out")).version == clean.version


@pytest.fixture(scope="module")
def short(clean_tables, tmp_path_factory):
    """The clean tables with fewer clicks, and the rows that they are stored as."""
    first = clean_tables["studentVle"].groupby(["code_module", "code_presentation"]).head(1000)
    tables, folder = clean_tables | {"studentVle": first}, tmp_path_factory.mktemp("short")
    tables["studentDeadline"] = tables["studentAssessment"].filter(like="id_").head(20).assign(date="99")
    tables["closures"] = tables["courses"].filter(like="code_").tail(2)
    tables["closures"][["start_date", "end_date"]] = ["2024-12-20", "2024-12-31"]
    return tables, stored_rows(read_drop(write(tables, folder / "drop"), folder / "out"), folder / "back")


def stored_rows(dataset, folder):
    dataset.write_drop(folder)
    frames = {table.name: pd.read_parquet(table) for table in folder.iterdir()}
    return {name: set(rows.to_csv(index=False).splitlines()) for name, rows in frames.items()}


@pytest.mark.parametrize("table", [*TABLES, "studentDeadline", "closures"])
@settings(max_examples=2)
@given(
    place=st.integers(0, 1000),
    junk=st.sampled_from([b'"', b"\0", b"\xff", b",", b",,,x", b"\n", b'"\n"', b"=1+1", b"e99", b"\r", b";"]),
)
@example(place=500, junk=b'\n"')
def test_damage_to_one_row_is_refused_or_stays_in_that_row(short, table, place, junk):
    tables, before = short
    with tempfile.TemporaryDirectory() as folder:
        path = write(tables, Path(folder, "drop")) / f"{table}.csv"
        content = path.read_bytes()
        at = len(content) * place // 1000
        path.write_bytes(content[:at] + junk + content[at:])
        try:
            after = stored_rows(read_drop(path.parent, Path(folder, "out")), Path(folder, "back"))
        except NesyDropError as error:
            assert table in str(error)
            return
    for name, rows in before.items():
        assert max(len(rows - after[name]), len(after[name] - rows)) <= (name == table), name
