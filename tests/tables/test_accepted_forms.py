"""Each form of the clean drop gives the clean drop's data version."""

import csv
import re
import shutil
from datetime import datetime

import pandas as pd
import pytest

from nesydrop.settings import TableSettings
from nesydrop.tables.read.drop import read_drop
from tests.tables.drops import SMALL, rewrite, write


def typed(rows):
    """As pandas would have read it: numbers, with floats wherever one is missing."""
    rows = rows.replace("", None)
    numeric = [name for name in rows if rows[name].dropna().str.fullmatch(r"-?[\d.]+").all()]
    return rows.assign(**{name: pd.to_numeric(rows[name]) for name in numeric})


def published_zip(tables, folder):
    write(tables, folder / "anonymisedData", quoting=csv.QUOTE_ALL, lineterminator="\r\n")
    (folder / "__MACOSX").mkdir()
    (folder / "__MACOSX" / "._vle.csv").write_bytes(b"\0\5\26\7")
    shutil.make_archive(folder, "zip", folder)
    return folder.with_suffix(".zip")


def nested_with_stray_files(tables, folder):
    write(tables, folder / "export" / "2024")
    (folder / "README.txt").write_text("The seven tables")
    (folder / "vle_notes.txt").write_text("Ask the VLE team")
    (folder / "budget.xlsx").write_text("not a workbook")
    (folder / "export" / "~$courses.csv").write_text("lock")


def zip_beside_its_contents(tables, folder):
    shutil.move(shutil.make_archive(folder, "zip", write(tables, folder)), folder)


def compressed(tables, folder):
    for (name, rows), suffix in zip(
        tables.items(), ["gz", "bz2", "xz", "zip", "gz", "gz", "gz"], strict=True
    ):
        rows.to_csv(folder / f"{name}.csv.{suffix}", index=False)


def parquet_from_pandas(tables, folder):
    for name, rows in tables.items():
        rows = typed(rows).astype(dict.fromkeys(rows.filter(like="code_"), "category"))
        rows.to_parquet(folder / f"{name}.parquet", index=True)


def partitioned_parquet(tables, folder):
    clicks = typed(tables.pop("studentVle"))
    clicks.to_parquet(
        write(tables, folder) / "studentVle", partition_cols=["code_module", "code_presentation"]
    )


def workbooks_with_a_band_turned_into_a_date(tables, folder):
    for name in SMALL:
        rows = typed(tables.pop(name)).astype(object).replace("10-20", datetime(2020, 10, 1))
        rows.to_excel(folder / f"{name}.xlsx", index=False, startrow=2)
    write(tables, folder)


def one_workbook_with_a_sheet_for_each_table(tables, folder):
    with pd.ExcelWriter(folder / "export.xlsx") as book:
        for name in SMALL:
            tables.pop(name).to_excel(book, sheet_name=name, index=False)
    write(tables, folder)


def a_file_of_clicks_for_each_day(tables, folder):
    clicks = tables.pop("studentVle")
    days = {f"studentVle_{day}": rows for day, rows in clicks.groupby("date")}
    write(tables | days | {"studentVle_holiday": clicks.head(0)}, folder)


def parts_in_a_folder(tables, folder):
    clicks = tables.pop("studentVle")
    write(
        {"part-0": clicks[::2], "part-1": clicks[1::2].iloc[:, ::-1]}, write(tables, folder) / "student_vle"
    )


def snake_case_and_capitals(tables, folder):
    names = {name: "dbo." + re.sub("([A-Z])", r"_\1", name).upper() for name in tables}
    write({names[name]: rows.rename(columns=str.upper) for name, rows in tables.items()}, folder)


def headers_in_words(tables, folder):
    write(
        {n.lower(): r.rename(columns=lambda c: c.replace("_", " ").title()) for n, r in tables.items()},
        folder,
    )


def reordered_and_extra_columns(tables, folder):
    extra = {name: rows.iloc[:, ::-1].assign(note='see "a",\nand b') for name, rows in tables.items()}
    write(extra, folder, index_label="")


def shuffled_rows(tables, folder):
    write({name: rows.sample(frac=1, random_state=0) for name, rows in tables.items()}, folder)


def clicks_already_summed(tables, folder):
    clicks = typed(tables["studentVle"])
    write(tables | {"studentVle": clicks.groupby(list(clicks.columns[:-1]), as_index=False).sum()}, folder)


def question_marks_and_booleans(tables, folder):
    tables["studentInfo"] = tables["studentInfo"].replace({"Y": "TRUE", "N": "FALSE", "10-20": "Oct-20"})
    tables["studentAssessment"] = tables["studentAssessment"].replace({"is_banked": {"1": "t", "0": "f"}})
    write({name: rows.replace("", "?") for name, rows in tables.items()}, folder)


def values_in_lower_case(tables, folder):
    write({n: rows if n == "courses" else rows.map(str.lower) for n, rows in tables.items()}, folder)


def r_write_table(tables, folder):
    for name, rows in tables.items():
        rows.index += 1
        rows.replace("", "NA").to_csv(folder / f"{name}.txt", sep="\t", index_label=False)


def semicolons_and_decimal_commas(tables, folder):
    write({name: typed(rows) for name, rows in tables.items()}, folder, sep=";", decimal=",")


def title_blank_rows_and_a_mark(tables, folder):
    def dress(text):
        return "Export, made today, by the registry\n\n" + text.replace("\n", "\n;;\n\n", 3) + "\n\n"

    rewrite(write(tables, folder, sep=";"), dress, "utf-8-sig")


def excel_unicode_text(tables, folder):
    rewrite(write(tables, folder, sep="\t"), lambda text: text.replace("\n", "\r\n"), "utf-16")


def database_client(tables, folder):
    def dress(text):
        return text.replace("|", " | ").replace("\n", "\n-----+-----\n", 1) + "(12 rows)"

    rewrite(write(tables, folder, sep="|"), dress)


def files_joined_end_to_end(tables, folder):
    rewrite(write(tables, folder), lambda text: text.replace("\n", "\n" + text.partition("\n")[0] + "\n", 2))


def trailing_separators_trimmed_or_added(tables, folder):
    rewrite(write(tables, folder), lambda text: re.sub(r"(\d)\n", r"\1,\n", re.sub(",+\n", "\n", text)))


@pytest.mark.parametrize(
    "form",
    [
        published_zip,
        nested_with_stray_files,
        zip_beside_its_contents,
        compressed,
        parquet_from_pandas,
        partitioned_parquet,
        workbooks_with_a_band_turned_into_a_date,
        one_workbook_with_a_sheet_for_each_table,
        a_file_of_clicks_for_each_day,
        parts_in_a_folder,
        snake_case_and_capitals,
        headers_in_words,
        reordered_and_extra_columns,
        shuffled_rows,
        clicks_already_summed,
        question_marks_and_booleans,
        values_in_lower_case,
        r_write_table,
        semicolons_and_decimal_commas,
        title_blank_rows_and_a_mark,
        excel_unicode_text,
        database_client,
        files_joined_end_to_end,
        trailing_separators_trimmed_or_added,
    ],
)
def test_form_gives_the_clean_version(form, tables, clean, validate, tmp_path):
    folder = tmp_path / "sent"
    folder.mkdir()
    validation = validate(form(tables, folder) or folder)
    assert validation.accepted, validation.message()
    assert validation.dataset.version == clean.version
    assert not validation.set_aside


def test_a_windows_encoding_is_read_once_it_is_named(tables, tmp_path):
    tables["studentInfo"]["region"] = "Île-de-France"
    drop = write(tables, tmp_path / "drop", encoding="cp1252")
    dataset = read_drop(drop, tmp_path / "out", TableSettings(encoding="cp1252"))
    assert set(dataset.students("AAA_2024J").region) == {"Île-de-France"}


def test_another_institution_keeps_its_own_codes_and_calendar(tables, validate):
    renamed = {"AAA": "CS/101", "BBB": "Maths 2", "2023J": "Autumn 23", "2024J": "Autumn 24"}
    tables["courses"]["start_date"] = tables["courses"].code_presentation.str[:4] + "-10-02"
    tables["studentInfo"] = tables["studentInfo"].filter(regex="code_|id_|final")
    tables["vle"] = tables["vle"].replace("quiz", "video").drop(columns=["week_from", "week_to"])
    tables["assessments"] = tables["assessments"].replace("TMA", "Portfolio")
    for rows in tables.values():
        for name in rows.filter(like="code_"):
            rows[name] = rows[name].map(renamed)
        for name in rows.filter(like="id_"):
            rows[name] = "00" + rows[name]

    validation = validate(tables)

    assert validation.verdict == "accepted"
    assert {f.title for f in validation.findings} == {"new categories: video", "new categories: Portfolio"}
    cohort = validation.dataset.cohort("CS/101_Autumn 24")
    assert cohort.course.start.isoformat() == "2024-10-02"
    assert cohort.student_info.id_student.str.startswith("001").all()
    assert cohort.student_info.gender.isna().all()
