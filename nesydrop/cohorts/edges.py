"""The weighted edges that leave students (the paper's section 3.3.1)."""

import numpy as np
from scipy.sparse import csr_array

from nesydrop.cohorts.measures import Measures

MOST_PEER_EDGES = 10_000
MOST_PEERS = 4
UNMARKED_WEIGHT = 0.7
"""A submission awaiting its mark weighs as a typical mark does."""


def accessed(measures: Measures) -> csr_array:
    """Log clicks, scaled so that 100 clicks weigh 1."""
    return measures.activity.by_resource.log1p() / np.log1p(100)


def submitted(measures: Measures) -> csr_array:
    """The mark out of 1. A mark of 0 keeps a token weight, since the work was handed in."""
    work = measures.coursework
    return csr_array(work.submitted * np.nan_to_num(work.score / 100, nan=UNMARKED_WEIGHT).clip(0.01))


def missed(measures: Measures) -> csr_array:
    return csr_array(measures.coursework.missed)


def co_accessed(measures: Measures) -> csr_array:
    """Links between students who share a resource, weighted by the overlap of their resources (Jaccard).

    Nearly every pair shares one, and the paper does not say which it keeps under its cap. These are the pairs
    that stand next to each other in order of resources opened, which takes linear time to find.
    """
    opened = measures.activity.by_resource.sign()
    counts = np.diff(opened.indptr)
    order = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    steps = range(1, MOST_PEERS // 2 + 1)
    left = np.concatenate([order[:-step] for step in steps])[: MOST_PEER_EDGES // 2]
    right = np.concatenate([order[step:] for step in steps])[: MOST_PEER_EDGES // 2]
    shared = opened[left].multiply(opened[right]).sum(axis=1)
    overlap = shared / (counts[left] + counts[right] - shared)
    one_way = csr_array((overlap, (left, right)), shape=(measures.size, measures.size))
    return one_way + one_way.T


WEIGHTS = {"accessed": accessed, "submitted": submitted, "missed": missed, "co_accessed": co_accessed}
