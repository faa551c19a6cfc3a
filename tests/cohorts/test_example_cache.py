import numpy as np

from nesydrop.cohorts.atoms import LIVE_RECIPE
from nesydrop.cohorts.examples import gather_examples
from nesydrop.cohorts.graph import RELATIONS
from nesydrop.settings.cohorts import CohortSettings


def test_only_new_cohorts_are_built_and_cached_ones_are_the_same(dataset, as_of, tmp_path, monkeypatch):
    def gather(*names, marking_days=14):
        courses = tuple(map(dataset.course, names))
        settings = CohortSettings(marking_days=marking_days)
        return gather_examples(
            dataset,
            courses,
            as_of,
            recipe=LIVE_RECIPE,
            relations=RELATIONS,
            settings=settings,
            cache=tmp_path,
        )

    built = gather("AAA_2022J")
    loaded, load = [], type(dataset).cohort
    monkeypatch.setattr(type(dataset), "cohort", lambda self, name: loaded.append(name) or load(self, name))
    again = gather("AAA_2022J", "AAA_2023J")
    assert loaded == ["AAA_2023J"]
    for before, after in zip(built, again, strict=False):
        np.testing.assert_equal(after.graph.nodes, before.graph.nodes)
        np.testing.assert_equal(after.dropout, before.dropout)
        assert all((after.graph.edges[name] != before.graph.edges[name]).nnz == 0 for name in RELATIONS)
    gather("AAA_2022J", marking_days=0)
    assert loaded == ["AAA_2023J", "AAA_2022J"]
    assert len(list(tmp_path.glob("*/"))) == 1
