"""SHAP over the embedding (Figures 12 to 14) and LIME over the inputs (Figure 15), for every student."""

from collections import defaultdict

import numpy as np
import pandas as pd

from nesydrop.explain.atom_shap import atom_shap, stratified_background
from nesydrop.explain.paper_lime import paper_lime
from nesydrop.study.bench import Bench
from nesydrop.study.pieces import Result

TOP_DIMENSIONS = 15


def attribute_by_shap(bench: Bench) -> Result:
    """A dimension is excitatory if its SHAP value rises with it, and inhibitory if it falls."""
    embeddings, risks = zip(*((scores.embedding, scores.risk) for scores in bench.scores()), strict=True)
    everyone = np.concatenate(embeddings)
    background = stratified_background(everyone, np.concatenate(risks))
    centre = everyone.mean(axis=0)
    importance = covariance = np.zeros((len(bench.design.paper.recipe.atoms), everyone.shape[1]))
    for scores in bench.scores():
        values = atom_shap(scores, background=background).values
        importance = importance + np.abs(values).sum(axis=0) / len(everyone)
        covariance = covariance + np.einsum("sad,sd->ad", values, scores.embedding - centre)
    top, users = {}, defaultdict(list)
    for atom, sizes, slopes in zip(bench.design.paper.recipe.atoms, importance, covariance, strict=True):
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


def attribute_by_lime(bench: Bench) -> Result:
    recipe = bench.design.paper.recipe
    weights = [paper_lime(scores, seed=seed) for seed, scores in enumerate(bench.scores())]
    sizes = pd.DataFrame(np.abs(np.concatenate(weights)), columns=[feature.name for feature in recipe.inputs])
    dropout = np.concatenate([example.dropout for example in bench.material.examples(recipe).values()])
    groups = {"all": sizes, "dropouts": sizes[dropout == 1], "retained": sizes[dropout == 0]}
    means = pd.DataFrame({name: rows.mean() for name, rows in groups.items()})
    return {
        "students": len(sizes),
        "importance": means.sort_values("all", ascending=False).to_dict("index"),
        "rank_agreement": means.dropouts.corr(means.retained, method="spearman"),
    }
