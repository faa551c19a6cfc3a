"""Train the starter on all of the real OULAD, and write it into the package.

OMP_NUM_THREADS=1 python scripts/build_starter.py OULAD
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from nesydrop.model.serialization import save_model
from nesydrop.model.starter import FOLDER, LAST_OUTCOME
from nesydrop.model.training import train_starter
from nesydrop.tables.read.drop import read_drop


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drop", type=Path, help="OULAD's seven tables")
    with TemporaryDirectory() as scratch:
        dataset = read_drop(parser.parse_args().drop, Path(scratch))
        if (last := max(course.end for course in dataset.courses)) != LAST_OUTCOME:
            parser.error(f"OULAD's last course ends on {LAST_OUTCOME}, and this drop's on {last}.")
        save_model(train_starter(dataset, dataset.courses), FOLDER)
    print(f"Wrote {FOLDER}")


if __name__ == "__main__":
    main()
