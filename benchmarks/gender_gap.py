"""Take apart the gap between the shares of at-risk men and women who are flagged.

python -m benchmarks.gender_gap DROP [--presentation 2014B] [--day 56]
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from nesydrop.evaluation.backtest.run import Backtest
from nesydrop.evaluation.backtest.split import split_at
from nesydrop.evaluation.metrics import within_capacity
from nesydrop.settings import Settings
from nesydrop.tables.read.drop import read_drop


def men_less_women(rows: pd.DataFrame, column: str, alike: list[str]) -> float:
    """The coefficient of a regression with an intercept for each combination of `alike`."""
    man = rows.man - rows.groupby(alike).man.transform("mean")
    return (man * rows[column]).sum() / (man**2).sum()


def take_apart(rows: pd.DataFrame) -> None:
    flagged = rows.risk >= 0.5
    ways = {
        "risk of 0.5 or more": flagged,
        "as many, shared equally among cohorts": within_capacity(rows, flagged.mean()),
        "riskiest tenth of each cohort": within_capacity(rows),
        "riskiest tenth of everyone": rows.risk.rank(pct=True) > 0.9,
    }
    left = rows.assign(**ways, man=rows.gender == "M", flagged=flagged)[rows.dropout == 1]
    print(
        "Caught:", left.groupby("gender")[list(ways)].mean().T.assign(all=left[list(ways)].mean()), sep="\n"
    )
    observed = [name for name in rows if name.startswith("observed_")]
    for label, alike in {
        "result": ["final_result"],
        "module": ["code_module"],
        "module and observed atoms": ["code_module", *observed],
    }.items():
        print(f"Gap among students with the same {label}: {men_less_women(left, 'flagged', alike):.3f}")
    for atom in observed:
        print(f"Men less women in {atom}, within modules: {men_less_women(left, atom, ['code_module']):+.3f}")
    print("Risk less outcome rate:", (rows.risk - rows.dropout).groupby(rows.gender).mean(), sep="\n")
    modules = rows.assign(women=rows.gender == "F").groupby("code_module")[["women", "dropout"]].mean()
    print(modules.assign(caught=left.groupby("code_module").flagged.mean()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("drop", type=Path)
    parser.add_argument("--presentation", default="2014B")
    parser.add_argument("--day", type=int, default=56)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        dataset = read_drop(args.drop, Path(scratch))
        _, rows = Backtest(dataset, split_at(dataset, [args.presentation], [args.day]), Settings()).predict()
    with pd.option_context("display.precision", 3):
        take_apart(rows)


if __name__ == "__main__":
    main()
