import pytest


@pytest.fixture(scope="session")
def night_of():
    """Scores, explains and plans one cohort, as a night does. `change` edits its scores first."""
    from nesydrop.explain.explanations import explain_cohort
    from nesydrop.model.scoring import score_cohort
    from nesydrop.reports.tutors.cohort_night import CohortNight
    from nesydrop.settings.explain import ExplainSettings

    def build(model, tables, day, change=lambda scores: scores):
        scores = change(score_cohort(model, tables, day))
        explanations = explain_cohort(scores, ExplainSettings(lime_samples=64, shap_background=20))
        return CohortNight(
            scores=scores, explanations=explanations, tables=tables, model_version="3", data_version="abc"
        )

    return build


@pytest.fixture(scope="session")
def night(night_of, model, dataset):
    """AAA_2024J on day 70."""
    return night_of(model, dataset.cohort("AAA_2024J"), 70)
