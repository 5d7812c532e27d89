"""Choosing candidates that differ from each other."""

import warnings

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from polyscout.models.dataset import Index, Vector


def spread_evenly(points: Vector, count: int, seed: int) -> Index:
    """The point nearest to the centre of each of `count` clusters."""
    with warnings.catch_warnings(action="ignore"):  # About points that coincide.
        centres = KMeans(count, max_iter=30, random_state=seed).fit(points).cluster_centers_
    picked: list[int] = []
    for centre in centres:
        distances = cdist([centre], points)[0]
        distances[picked] = np.inf
        picked.append(int(distances.argmin()))
    return np.sort(picked)
