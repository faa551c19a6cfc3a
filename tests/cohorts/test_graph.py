import numpy as np
import pytest

from nesydrop.cohorts.atoms import LIVE_RECIPE
from nesydrop.cohorts.graph import build_graph


def weights(graph, name):
    return dict(
        zip(map(tuple, graph[name].edge_index.T.tolist()), graph[name].edge_weight.tolist(), strict=True)
    )


def test_edges_and_weights_follow_the_tables(measure):
    measures = measure(
        34,
        students=[("a", 0, None), ("b", 0, None), ("c", 0, None)],
        clicks=[("a", "page", 1, 60), ("a", "page", 2, 40), ("a", "forum", 2, 9), ("b", "page", 3, 100)],
        work=[("t1", "a", 19, False, 80, None), ("t1", "b", 19, False, 0, None)],
    )
    graph = build_graph(measures, LIVE_RECIPE)
    assert measures.snapshot.resources.id_site.tolist() == ["forum", "page"]
    assert weights(graph, "accessed") == pytest.approx(
        {(0, 0): np.log(10) / np.log(101), (0, 1): 1, (1, 1): 1}
    )
    assert weights(graph, "submitted") == pytest.approx({(0, 0): 0.8, (1, 0): 0.01})
    assert weights(graph, "missed") == {(2, 0): 1}
    assert weights(graph, "rev_missed") == {(0, 2): 1}
    assert weights(graph, "co_accessed") == {(0, 1): 0.5, (1, 0): 0.5}
