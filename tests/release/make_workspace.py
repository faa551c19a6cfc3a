"""Makes the small simulated workspace that stands for a release: make_workspace.py FOLDER ARCHIVE

Run it with that release installed. 0.1.0.tar.xz was made by commit 820802c, in the folder /srv/university.
"""

import shutil
import sys
from datetime import date
from pathlib import Path

import pandas as pd

from nesydrop.pipeline.whole_night import run_night, score_night
from nesydrop.pipeline.workspace import Workspace, init_workspace
from nesydrop.tables.simulation import simulate

CHANGED = {
    "steps: 1500": "steps: 100",
    "holdout_share: 0.1": "holdout_share: 0.4",
    "days: [14, 28, 56, 84, 112, 168]": "days: [84, 168]",
    "max_calibration_error: 0.05": "max_calibration_error: 0.15",
    "capacity: 25": "capacity: 4",
}


def make(folder: Path, archive: Path) -> None:
    from nesydrop.cli.main import app

    params = init_workspace(folder).root / "params.yaml"
    for old, new in CHANGED.items():
        params.write_text(params.read_text().replace(old, new))
    workspace, drop = Workspace.open(folder), folder / "data/drop"
    size = {"modules": 3, "students": 50, "presentations": 2, "resources": 20, "activity": 0.4}
    simulate(drop, **size, as_of=date(2014, 11, 27), latest_start=date(2014, 10, 1))
    run_night(workspace, drop, "2014-11-24", folder / "out")

    raised = pd.read_csv(folder / "out/interventions.csv").query("raised and code_module == 'AAA'").head(3)
    contacts = raised[["code_module", "code_presentation", "id_student"]].assign(
        date="2014-11-25", outcome=["opted_out", "contacted", "dismissed"]
    )
    contacts.to_csv(folder / "contacts.csv", index=False)
    app(["contacts", str(folder / "contacts.csv")], standalone_mode=False)
    score_night(workspace, "2014-11-25")

    for unwanted in (".nesydrop/cache", "data", "out"):
        shutil.rmtree(folder / unwanted)
    shutil.make_archive(str(archive).removesuffix(".tar.xz"), "xztar", folder)


if __name__ == "__main__":
    make(*map(Path, sys.argv[1:]))
