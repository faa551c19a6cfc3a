"""What 0.1.0 published is brought into today's layout."""

import shutil
from datetime import date

from nesydrop.cache import checksums
from nesydrop.pipeline.exports import read_scores
from nesydrop.pipeline.fixed_addresses import honour_contacts
from nesydrop.pipeline.whole_night import score_night
from nesydrop.reports.csv_files import join_csv
from tests.pipeline.workspaces import naming

OPTED_OUT, NIGHTS = "100159", [date(2014, 11, 24), date(2014, 11, 25)]


def test_its_scores_leave_the_tutors_prefix_and_so_does_whoever_opted_out(released):
    store, course = released.store, released.versions.open(*released.versions.stored()).course("AAA_2014J")
    before = [read_scores(store, course, night) for night in NIGHTS]
    assert {key.rpartition("/")[2] for key in naming(store, OPTED_OUT)} == {
        "scores.csv",
        "interventions.csv",
        "report.html",
    }
    untouched = checksums(store.root / "exports/AAA_2014J/2014-11-25")

    honour_contacts(store)
    assert naming(store, OPTED_OUT) == []
    assert all(
        read_scores(store, course, night).equals(old) for night, old in zip(NIGHTS, before, strict=True)
    )
    assert not list(store.root.glob("exports/*/*/*/scores.csv"))
    for path in store.root.glob("exports/*/*/*/manifest.json"):
        sums = checksums(path.parent)
        del sums[path.name]
        assert store.read_json(str(path.relative_to(store.root)))["checksums"] == sums
    (kept,) = (name for name in untouched if name.endswith("report.html"))
    assert checksums(store.root / "exports/AAA_2014J/2014-11-25")[kept] == untouched[kept]


def test_its_out_folder_is_known_for_ours(released):
    out, exports = released.root / "out", released.store.root / "exports"
    for edition in exports.glob("*/2014-11-25/*/"):
        shutil.copytree(edition, out / edition.parents[1].name)
    for name in ("scores.csv", "interventions.csv"):
        (out / name).write_bytes(join_csv(path.read_bytes() for path in sorted(out.glob(f"*/{name}"))))
    shutil.copy(*released.store.root.glob("nights/2014-11-25/*/index.html"), out)
    (notes := out / "AAA_2014J/notes.txt").write_text("A tutor's own file")

    score_night(released, date(2014, 11, 26), out)
    assert "2014-11-26" in (out / "scores.csv").read_text(encoding="utf-8")
    assert [*out.glob("*/scores.csv"), *out.glob("*/schema.json")] == []
    assert notes.exists()
