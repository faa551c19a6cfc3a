import pytest

from nesydrop.study.claims import PRINTED, check_claims


def verdicts(**measured):
    return [claim["holds"] for claim in check_claims(measured)]


def test_table_7_bears_out_the_claims_made_of_it_and_other_figures_do_not():
    def baselines(true_atoms, **aucs):
        models = {name: {"a": {"auc": auc}, "b": {"auc": auc}} for name, auc in aucs.items()}
        return {"models": models, "true_atoms": {"auc": true_atoms}}

    printed = baselines(
        0.912, random_forest=0.983, gcn=0.873, graphsage=0.976, gnn_only=0.981, nesydrop=0.961
    )
    other = baselines(0.96, random_forest=0.99, gcn=0.98, graphsage=0.985, gnn_only=0.98, nesydrop=0.95)
    assert verdicts(baselines=printed) == [True] * 4
    assert verdicts(baselines=other) == [False] * 4


@pytest.mark.parametrize(("change", "holds"), [(-0.065, True), (-0.001, False), (0.065, False)])
def test_a_part_matters_only_if_removing_it_loses_notable_auc(change, holds):
    names = ("uniform_weights", "no_co_accessed", "no_forum_features", "no_graph")
    assert verdicts(ablations={"ablated": {name: {"auc_change": change} for name in names}}) == [holds] * 4


def test_the_printed_lime_weights_bear_out_the_claims_made_of_them():
    assert verdicts(lime=PRINTED["lime"] | {"rank_agreement": 1}) == [True, True]
