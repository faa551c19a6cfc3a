"""Experiments on rules, attributions, counterfactuals and interventions (Table 8, Figures 11 to 18)."""

from collections import defaultdict
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from nesydrop.evaluation.metrics import auc
from nesydrop.explain.shap import atom_shap, stratified_background
from nesydrop.interventions.terms import Intervention, Severity
from nesydrop.model.scoring import score_snapshot
from nesydrop.reports.cohort_data import CohortData
from nesydrop.reports.tutors.cards import cards_html
from nesydrop.study.cache import Result
from nesydrop.study.context import Context
from nesydrop.study.explanations import gradient_search, paper_lime
from nesydrop.study.fits import Fit
from nesydrop.study.interventions import NO_ROUTE, published_card, published_routes


def examine_rules(context: Context) -> Result:
    """Every figure is of the test cohorts, and is a mean over the seeds."""
    bodies = {rule.name: rule.body for rule in context.design.paper.rules}
    rules = _mean([_rule_figures(fit) for fit in context.fits])
    return {
        "rules": {name: figures | {"body": bodies[name]} for name, figures in rules.items()},
        "atoms": examine_atoms(context),
    }


def examine_atoms(context: Context) -> Result:
    return _mean([_atom_figures(fit) for fit in context.fits])


def rule_terms(fit: Fit, atoms: Literal["forecast", "final"]) -> tuple[np.ndarray, np.ndarray, float]:
    """The test students' rule strengths, from predicted or from true atoms; the weights; and the bias."""
    layer = fit.model.rules
    bodies = ([f"{atoms}_{name}" for name in rule.body] for rule in fit.variant.preset.rules)
    strengths = np.column_stack([fit.test[columns].prod(axis=1) for columns in bodies])
    return strengths, layer.weights(1.0).numpy(force=True).astype(float), layer.bias(1.0).item()


def _rule_figures(fit: Fit) -> pd.DataFrame:
    """Faithfulness is the AUC lost when one rule is removed and nothing is retrained."""
    strengths, weights, _ = rule_terms(fit, "forecast")
    whole = auc(fit.test.dropout, strengths @ weights)
    lost = [whole - auc(fit.test.dropout, strengths @ (weights * kept)) for kept in 1 - np.eye(len(weights))]
    names = [rule.name for rule in fit.variant.preset.rules]
    return pd.DataFrame({"weight": weights, "faithfulness": lost}, index=names)


def _atom_figures(fit: Fit) -> pd.DataFrame:
    figures = {}
    for atom in fit.variant.preset.recipe.atoms:
        true, predicted = fit.test[f"final_{atom.name}"], fit.test[f"forecast_{atom.name}"]
        fired = predicted > 0.5
        figures[atom.name] = {
            "accuracy": (fired == true).mean(),
            "auc": auc(true, predicted),
            "false_alarms_for_dropouts": fired[~true & (fit.test.dropout == 1)].mean(),
            "false_alarms_for_retained": fired[~true & (fit.test.dropout == 0)].mean(),
        }
    return pd.DataFrame(figures).T


def _mean(frames: list[pd.DataFrame]) -> Result:
    return pd.concat(frames).groupby(level=0, sort=False).mean().to_dict("index")


TOP_DIMENSIONS = 15


def attribute_by_shap(context: Context) -> Result:
    """A dimension is excitatory if its SHAP value rises with it, and inhibitory if it falls."""
    embeddings, risks = zip(*((scores.embedding, scores.risk) for scores in context.scores()), strict=True)
    everyone = np.concatenate(embeddings)
    background = stratified_background(everyone, np.concatenate(risks))
    centre = everyone.mean(axis=0)
    importance = covariance = np.zeros((len(context.design.paper.recipe.atoms), everyone.shape[1]))
    for scores in context.scores():
        values = atom_shap(scores, background=background).values
        importance = importance + np.abs(values).sum(axis=0) / len(everyone)
        covariance = covariance + np.einsum("sad,sd->ad", values, scores.embedding - centre)
    top, users = {}, defaultdict(list)
    for atom, sizes, slopes in zip(context.design.paper.recipe.atoms, importance, covariance, strict=True):
        best = np.argsort(-sizes)[:TOP_DIMENSIONS]
        top[atom.name] = {"dimensions": best, "importance": sizes[best], "excitatory": slopes[best] > 0}
        for dimension in best.tolist():
            users[dimension].append(atom.name)
    by_sharing = sorted(users.items(), key=lambda item: (-len(item[1]), item[0]))
    return {
        "students": len(everyone),
        "top": top,
        "shared": [{"dimension": number, "atoms": atoms} for number, atoms in by_sharing if len(atoms) > 1],
        "unique": {name: [number for number, atoms in by_sharing if atoms == [name]] for name in top},
    }


def attribute_by_lime(context: Context) -> Result:
    recipe = context.design.paper.recipe
    weights = [paper_lime(scores, seed=seed) for seed, scores in enumerate(context.scores())]
    sizes = pd.DataFrame(np.abs(np.concatenate(weights)), columns=[feature.name for feature in recipe.inputs])
    dropout = np.concatenate([example.dropout for example in context.data.examples(recipe).values()])
    groups = {"all": sizes, "dropouts": sizes[dropout == 1], "retained": sizes[dropout == 0]}
    means = pd.DataFrame({name: rows.mean() for name, rows in groups.items()})
    return {
        "students": len(sizes),
        "importance": means.sort_values("all", ascending=False).to_dict("index"),
        "rank_agreement": means.dropouts.corr(means.retained, method="spearman"),
    }


NOTICEABLE = 0.05
"""The smallest change that counts as one, as a share of the input's range."""
RISKIEST = 20
EXAMPLES = 6


def search_counterfactuals(context: Context) -> Result:
    found = [gradient_search(scores) for scores in context.scores()]
    before, after, flipped, change = (
        np.concatenate([getattr(cohort, part) for cohort in found])
        for part in ("risk_before", "risk_after", "flipped", "change")
    )
    names = [feature.name for feature in context.design.paper.recipe.inputs]
    changes = pd.DataFrame(change, columns=names).where(np.abs(change) >= NOTICEABLE)
    outcomes = pd.DataFrame(
        {"flipped": flipped, "reduction": before - after, "inputs_changed": changes.count(axis=1)}
    )
    shares = pd.DataFrame({"raised": (changes > 0).mean(), "lowered": (changes < 0).mean()})
    shares = shares.loc[shares.sum(axis=1).sort_values(ascending=False).index]
    by_risk = np.argsort(-before)
    return {
        "students": len(before),
        "everyone": outcomes.mean().to_dict(),
        "riskiest": outcomes.iloc[by_risk[:RISKIEST]].mean().to_dict(),
        "changes": shares[shares.sum(axis=1) > 0].to_dict("index"),
        "examples": [
            {"before": before[row], "after": after[row], "changes": changes.iloc[row].dropna().to_dict()}
            for row in (part[0] for part in np.array_split(by_risk, EXAMPLES) if len(part))
        ],
    }


CARDS = "cards.html"


def route_everyone(context: Context) -> Result:
    by_cohort = {scores.snapshot.course.name: published_routes(scores) for scores in context.scores()}
    routes = pd.concat(by_cohort, names=["cohort", "row"]).reset_index()
    routes["role"] = routes.cohort.map(context.data.roles)
    counts = pd.crosstab(routes.intervention, routes.severity).reindex(
        index=[*map(str, Intervention), NO_ROUTE], columns=list(map(str, Severity)), fill_value=0
    )
    shown = [_typical(rows) for _, rows in routes[routes.intervention != NO_ROUTE].groupby("intervention")]
    (context.folder / CARDS).write_text(cards_html([_card(context, *case) for case in shown]), "utf-8")
    return {
        "at_risk": len(routes),
        "at_risk_held_out": int((routes.role != "training").sum()),
        "held_out": sum(context.fits[0].predictions.role != "training"),
        "counts": counts.to_dict("index"),
        "shares": (counts.sum(axis=1) / len(routes)).to_dict(),
    }


def _typical(routes: pd.DataFrame) -> tuple[str, int]:
    """The student of median risk, from the test cohorts if they have one."""
    tested = routes[routes.role == "test"]
    ranked = (tested if len(tested) else routes).sort_values("risk")
    student = ranked.iloc[len(ranked) // 2]
    return student.cohort, int(student.row)


def _card(context: Context, cohort: str, row: int) -> CohortData:
    """The report is for sharing, so row numbers stand in for the students' identifiers."""
    snapshot = context.data.snapshot(cohort)
    students = snapshot.students.assign(id_student=snapshot.students.index.map("S{:05}".format))
    scores = score_snapshot(context.fits[0].model, replace(snapshot, students=students))
    return published_card(scores, row)
