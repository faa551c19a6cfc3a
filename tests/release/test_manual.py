"""The manual's examples run, and what 0.1.0's manual showed is still there."""

import pkgutil
import re
import shlex
from pathlib import Path

import pytest
import typer

from nesydrop.cli.main import app

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text(encoding="utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
MANUAL = "\n".join(text for path, text in sorted(PAGES.items()) if path.name != "CHANGELOG.md")

RELEASED_NAMES = """
    analysis.Analysis errors.NesyDropError reports.csv_files.read_csv services.pyfunc.DropScorer
    services.outage.ServiceDown services.drops.DropIncomplete pipeline.workspace.Workspace
    pipeline.arrival.check_arrival pipeline.ingestion.ingest pipeline.retraining.check_training
    pipeline.retraining.train pipeline.promotion.gate pipeline.promotion.promote pipeline.promotion.decline
    pipeline.promotion.rollback pipeline.nights.plan_night pipeline.cohort_night.publish_cohort
    pipeline.nights.finish_night pipeline.retention.expire pipeline.whole_night.run_night
"""
RELEASED_COMMANDS = """
    nesydrop init DIR
    nesydrop download DIR --url URL
    nesydrop simulate DIR --modules --students --presentations --seed --as-of --latest-start --format
    nesydrop run DROP --as-of --out --override
    nesydrop validate DROP --as-of
    nesydrop ingest DROP --as-of --override --receipt
    nesydrop train --as-of --force --metrics
    nesydrop promote VERSION
    nesydrop rollback --to
    nesydrop score --as-of --out
    nesydrop explain COHORT STUDENT --as-of --html
    nesydrop contacts FILE
    nesydrop reproduce COHORT STUDENT --as-of --data-version --model-version --out
    nesydrop status --json
    nesydrop monitor --as-of
    nesydrop services --airflow-port --mlflow-port
    nesydrop backtest --test --days --out --drop --marking-days --capacity --no-report --leave-modules-out
    nesydrop study --out --drop --only --miniature
"""


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)


def test_every_python_name_shown_can_be_imported():
    shown = set(re.findall(r"(?<![\w./])nesydrop\.([a-z_]+(?:\.\w+)+)", MANUAL))
    assert "analysis.Analysis" in shown
    for name in sorted(shown | set(RELEASED_NAMES.split())):
        assert pkgutil.resolve_name(f"nesydrop.{name}")


def test_every_command_and_option_shown_exists():
    commands = typer.main.get_command(app).commands
    code = "\n".join([RELEASED_COMMANDS, *blocks("sh"), *re.findall(r"`(nesydrop [^`]+)`", MANUAL)])
    lines = re.findall(r"(?:^\s*|&& )nesydrop ([a-z]+)([^#&|\n]*)", code, re.MULTILINE)
    assert len(lines) > len(RELEASED_COMMANDS.splitlines())
    for name, rest in lines:
        known = {flag for option in commands[name].params for flag in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}, f"nesydrop {name}{rest}"


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[path], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_python_examples_run(released, released_drop, monkeypatch, capsys):
    assert released.registry.champion()
    monkeypatch.chdir(released.root)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", released.tracking_uri)
    names = {}
    for example in blocks("python"):
        exec(example.replace("s3://bucket/drop", str(released_drop)), names)
    student, night = names["student"], names["night"]
    assert capsys.readouterr().out.startswith(f"{student.reason}\n{student.plan.text}\n")
    assert set(names["risks"].code_module) == {"AAA", "BBB", "CCC"}

    assert night.cohorts == ["AAA_2014J", "BBB_2014J", "CCC_2014J"]
    assert len(night.dataset.cohort("CCC_2014J").student_info) == 50
    assert student.chain.risk == pytest.approx(names["scores"].risk.max())
    shown = [
        (student.chain, "bias"),
        (student.chain.atoms[0], "observed forecast"),
        (student.chain.rules[0], "strength weight contribution"),
        (student.lime[0], "label weight value typical"),
        (student.shap[0], "base values output"),
        (student.plan, "steps risk_after_plan risk_carrying_on"),
    ]
    assert [name for part, members in shown for name in members.split() if not hasattr(part, name)] == []


def test_the_readmes_night_runs(released, released_drop, nesydrop):
    """From where it has a drop, with the simulated one in place of the download."""
    (line,) = re.findall(r"^nesydrop run data/drop --as-of 2014.*", PAGES[ROOT / "README.md"], re.MULTILINE)
    status, printed = nesydrop(released.root, *shlex.split(line, comments=True)[1:])
    assert status == 0, printed
    assert "CCC_2014J" in (released.root / "out/index.html").read_text(encoding="utf-8")
