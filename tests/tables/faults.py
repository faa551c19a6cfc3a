"""Drops that must be refused. Each function spoils the clean tables, and names what the message must say."""

import gzip
import zipfile

import pandas as pd

from tests.tables.drops import DAY, add_rows, in_cohort, stall, write

FAULTS = {}


def fault(*words):
    def register(spoil):
        def make(tables, folder):
            folder.mkdir(parents=True, exist_ok=True)
            return spoil(tables, folder) or write(tables, folder)

        FAULTS[spoil.__name__] = make, words
        return spoil

    return register


@fault("no file for studentRegistration")
def missing_table(tables, folder):
    del tables["studentRegistration"]


@fault("does not exist")
def missing_drop(tables, folder):
    return folder / "nowhere"


@fault("studentVle.csv", "sum_click", "missing")
def missing_column(tables, folder):
    del tables["studentVle"]["sum_click"]


@fault("studentAssessment.csv", "score", "twice")
def column_given_twice(tables, folder):
    tables["studentAssessment"]["Score"] = "0"


@fault("studentAssessment", "empty")
def empty_table(tables, folder):
    tables["studentAssessment"] = tables["studentAssessment"].head(0)


@fault("vle.csv", "empty")
def empty_file(tables, folder):
    (write(tables, folder) / "vle.csv").write_bytes(b"")
    return folder


@fault("closures.csv", "empty")
def empty_file_of_an_optional_table(tables, folder):
    (folder / "closures.csv").touch()


@fault("studentDeadline.csv", "no such assessment")
def extensions_of_no_assessment(tables, folder):
    tables["studentDeadline"] = tables["studentAssessment"].head(3).assign(id_assessment="gone", date="80")


@fault("studentVle.csv", "column date", "wrong type", "row 2 has '05/10/2024'")
def ambiguous_dates_for_days(tables, folder):
    tables["studentVle"]["date"] = "05/10/2024"


@fault("courses.csv", "start_date", "ambiguous")
def ambiguous_start_date(tables, folder):
    tables["courses"]["start_date"] = "01/10/" + tables["courses"].code_presentation.str[:4]


@fault("courses.csv", "code_module", "blank")
def key_column_left_blank(tables, folder):
    tables["courses"]["code_module"] = ""


@fault("courses.csv", "start_date")
def presentation_without_a_start(tables, folder):
    tables |= {name: rows.replace("2024J", "Autumn") for name, rows in tables.items()}


@fault("column score", "impossible", "studentAssessment.json allows 0 to 100", "row 3 has '250'")
def impossible_marks(tables, folder):
    tables["studentAssessment"].loc[1:30, "score"] = "250"


@fault("studentInfo.csv", "id_student", "repeated")
def repeated_key(tables, folder):
    add_rows(tables, "studentInfo", gender="X")


@fault("studentVle.csv", "no such student", "leading zeros")
def clicks_of_no_student(tables, folder):
    add_rows(tables, "studentVle", 500, id_student="0" + tables["studentVle"].id_student.iloc[-1])


@fault("studentVle.csv", "no such resource")
def clicks_on_no_resource(tables, folder):
    tables["vle"] = tables["vle"][1:]


@fault("studentAssessment.csv", "no such assessment")
def submissions_to_no_assessment(tables, folder):
    tables["assessments"] = tables["assessments"][1:]


@fault("studentInfo.csv", "no such course")
def students_of_no_course(tables, folder):
    add_rows(tables, "studentInfo", code_module="ZZZ")


@fault("no row in studentRegistration")
def registrations_cut_short(tables, folder):
    tables["studentRegistration"] = tables["studentRegistration"][:-20]


@fault("leave before they register")
def dates_swapped(tables, folder):
    rows = tables["studentRegistration"]
    rows[["date_registration", "date_unregistration"]] = rows[["date_unregistration", "date_registration"]]


@fault("clicks stopped after 2024-12-03", "no running cohort")
def every_feed_stalled(tables, folder):
    stall(tables, "AAA_2024J", DAY - 7)
    stall(tables, "BBB_2024J", DAY - 7)


@fault("vanished", "BBB_2024J")
def cohort_vanished(tables, folder):
    gone = tables["assessments"].id_assessment[in_cohort(tables["assessments"], "BBB_2024J")]
    for name, rows in tables.items():
        tables[name] = rows[
            ~(in_cohort(rows, "BBB_2024J") if "code_module" in rows else rows.id_assessment.isin(gone))
        ]


@fault("AAA_2023J has lost past clicks")
def finished_cohort_lost_its_clicks(tables, folder):
    stall(tables, "AAA_2023J", -99)


@fault("AAA_2024J has lost past clicks")
def running_cohort_lost_half_its_clicks(tables, folder):
    clicks = tables["studentVle"]
    tables["studentVle"] = clicks[~in_cohort(clicks, "AAA_2024J") | (clicks.index % 2 == 0)]


@fault("AAA_2024J has lost all its clicks of 2024-10-11")
def one_days_file_lost(tables, folder):
    tables["studentVle"] = tables["studentVle"].query("date != '10'")


@fault("marked before", "date_marked")
def marked_before_submitted(tables, folder):
    tables["studentAssessment"]["date_marked"] = "5"


@fault("studentVle.csv", "1,048,576", "Excel")
def cut_off_by_excel(tables, folder):
    with (write(tables, folder) / "studentVle.csv").open("a") as file:
        file.write("AAA,2023J,100001,100,0,0\n" * (1_048_575 - len(tables["studentVle"])))
    return folder


@fault("studentVle.csv", "cut off")
def cut_off_within_a_row(tables, folder):
    path = write(tables, folder) / "studentVle.csv"
    path.write_bytes(path.read_bytes()[:-12])
    return folder


@fault("studentVle.csv.gz", "cannot be unpacked")
def compressed_file_cut_off(tables, folder):
    packed = gzip.compress(tables.pop("studentVle").to_csv(index=False).encode(), 1)
    (folder / "studentVle.csv.gz").write_bytes(packed[:-500])


@fault("studentVle.parquet", "cannot be read")
def parquet_cut_off(tables, folder):
    (folder / "studentVle.parquet").write_bytes(tables.pop("studentVle").to_parquet()[:-500])


@fault("studentInfo.csv", "quote")
def quote_never_closed(tables, folder):
    path = write(tables | {"studentInfo": tables["studentInfo"].assign(note="x")}, folder) / "studentInfo.csv"
    path.write_text(path.read_text().replace(",x\n", ',"x\n', 1))
    return folder


@fault("assessments.csv", "row 2 has 7 cells", "decimal commas")
def decimal_commas_among_commas(tables, folder):
    path = write(tables, folder) / "assessments.csv"
    path.write_text(path.read_text().replace("12.5", "12,5"))
    return folder


@fault("studentInfo.csv", "tables.encoding")
def unnamed_encoding(tables, folder):
    tables["studentInfo"]["region"] = "Île-de-France"
    return write(tables, folder, encoding="cp1252")


@fault("delivered twice", "studentVle_2 (1).csv")
def part_delivered_twice(tables, folder):
    clicks = tables.pop("studentVle")
    tables |= {"studentVle_1": clicks[::2], "studentVle_2": clicks[1::2], "studentVle_2 (1)": clicks[1::2]}


@fault("delivered twice", "AAA_2024J on 2024-12-10")
def last_day_appended_twice(tables, folder):
    clicks = tables["studentVle"]
    tables["studentVle"] = pd.concat(
        [clicks, clicks[in_cohort(clicks, "AAA_2024J") & (clicks.date == str(DAY))]]
    )


@fault("0-1 scale", "score")
def marks_from_nought_to_one(tables, folder):
    tables["studentAssessment"]["score"] = pd.to_numeric(tables["studentAssessment"].score) / 100


@fault("limit", "max_gigabytes")
def too_many_bytes(tables, folder):
    with (write(tables, folder) / "studentVle.csv").open("r+b") as sparse:
        sparse.truncate(21 * 10**9)
    return folder


@fault("unpacked size")
def archive_that_unpacks_to_far_more(tables, folder):
    with zipfile.ZipFile(folder / "drop.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("studentVle.csv", bytes(101_000_000))
    return folder / "drop.zip"
