"""Peer matching: the on-track classmates whose embeddings are most like the student's."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from nesydrop.interventions.action import Action

PEERS = 3
POOL = 2048
"""More candidates than this are dealt into pools, and students with them, so that the cost stays linear."""

Match = tuple[int, float]
"""A peer's row, and their cosine similarity."""


def match_peers(
    embedding: np.ndarray, seekers: Sequence[int], candidates: np.ndarray, limit: int
) -> dict[int, list[Match]]:
    """Seekers choose in turn, most similar first, among candidates chosen fewer than `limit` times."""
    unit = embedding / np.maximum(np.linalg.norm(embedding, axis=1, keepdims=True), 1e-12)
    pools = ceil(len(candidates) / POOL)
    matches: dict[int, list[Match]] = {seeker: [] for seeker in seekers}
    for number in range(pools):
        pool = candidates[number::pools]
        directions, places = unit[pool], np.full(len(pool), limit)
        for seeker in seekers[number::pools]:
            similarity = np.where(places > 0, directions @ unit[seeker], -np.inf)
            for _ in range(min(PEERS, int(np.count_nonzero(places)))):
                best = similarity.argmax()
                matches[seeker].append((int(pool[best]), float(similarity[best])))
                similarity[best] = -np.inf
                places[best] -= 1
    return matches


def peer_matching(matches: list[Match], students: list[str]) -> Action:
    if not matches:
        return Action.plain(
            "Invite the student to a tutorial or the forum: no on-track peer is free tonight."
        )
    lead = "Offer a study group with on-track classmates who study in a similar way, if they agree"
    rows = tuple((students[peer], f"{similarity:.2f}") for peer, similarity in matches)
    listed = ", ".join(student for student, _ in rows)
    return Action(f"{lead}: {listed}.", f"{lead}.", ("Classmate", "Similarity"), rows)
