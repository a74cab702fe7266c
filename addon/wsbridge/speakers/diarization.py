"""Online diarization: re-clusters the recent segments whenever one is added. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from wsbridge.speakers.embeddings import Embedding, compute_similarity, normalize_embedding
from wsbridge.speakers.labels import format_label

_MERGE_SIMILARITY = 0.55
_MIN_CLUSTER_SECONDS = 1.5  # A shorter cluster joins the most similar one, unless it is enrolled.
_MAX_RECENT_SEGMENTS = 100  # Older segments keep their labels, and are summed by speaker
_MAX_ARCHIVED_SPEAKERS = 32


@dataclass(eq=False)
class _ClusterItem:
    """A recent segment, or the sum of a speaker's older ones."""

    total: Embedding = field(repr=False)  # The embeddings, weighted by their seconds
    seconds: float
    cluster_id: int = 0  # 0 until it is clustered
    key: str = ""  # Empty for an archived speaker
    label: str = ""
    is_enrolled: bool = False  # Whether the segment alone matches an enrolled speaker


class Diarizer:
    """Holds embeddings in memory only, and takes constant time and memory for any duration."""

    def __init__(
        self,
        identify: Callable[[Embedding, float], str | None] = lambda *_: None,
        speaker_count: int = 0,
    ) -> None:
        """Anonymous labels continue after `Speaker <speaker_count>`, and are never reused."""
        self._identify = identify
        self._recent: list[_ClusterItem] = []
        self._archive: dict[int, _ClusterItem] = {}
        self._speakers: list[_ClusterItem] = []  # The sum of each cluster
        self._cluster_ids = count(1)
        self._numbers: dict[int, int] = defaultdict(count(speaker_count + 1).__next__)

    def add_segment(self, key: str, embedding: Embedding, seconds: float) -> dict[str, str]:
        """Return the label of the segment `key`, and of each earlier one whose label changed."""
        total, is_enrolled = (
            embedding * np.float32(seconds),
            bool(self._identify(embedding, seconds)),
        )
        self._recent.append(_ClusterItem(total, seconds, key=key, is_enrolled=is_enrolled))
        clusters = _cluster_items([*self._archive.values(), *self._recent], len(self._archive))
        changes, self._speakers = {}, []
        for cluster, cluster_id in zip(clusters, self._assign_ids(clusters), strict=True):
            total = np.sum([item.total for item in cluster], axis=0)
            total_seconds = sum(item.seconds for item in cluster)
            name = self._identify(normalize_embedding(total), total_seconds)
            label = name or format_label(self._numbers[cluster_id])
            self._speakers.append(_ClusterItem(total, total_seconds, label=label))
            for item in cluster:
                item.cluster_id = cluster_id
                if item.label != label and item.key:
                    changes[item.key] = item.label = label
        if len(self._recent) > _MAX_RECENT_SEGMENTS:
            self._archive_segment(self._recent.pop(0))
        return changes

    def find_label(self, embedding: Embedding, seconds: float) -> str | None:
        """Return the label of the most similar speaker so far, if any is similar enough."""
        scores = {
            item.label: compute_similarity(
                float(embedding @ normalize_embedding(item.total)), seconds, item.seconds
            )
            for item in self._speakers
        }
        label = max(scores, key=scores.__getitem__, default=None)
        return label if label and scores[label] >= _MERGE_SIMILARITY else None

    def _assign_ids(self, clusters: Sequence[Sequence[_ClusterItem]]) -> list[int]:
        """Give each cluster the previous id that most of its speech had, or a new one."""
        overlaps: Counter[tuple[int, int]] = Counter()
        for index, cluster in enumerate(clusters):
            for item in cluster:
                # An archived speaker's labels are final, so its cluster must keep its id.
                milliseconds = round(item.seconds * 1000) if item.key else 2**62
                overlaps[index, item.cluster_id] += milliseconds
        ids: dict[int, int] = {}
        for (index, cluster_id), _ in overlaps.most_common():
            if cluster_id and index not in ids and cluster_id not in ids.values():
                ids[index] = cluster_id
        return [ids.get(index) or next(self._cluster_ids) for index in range(len(clusters))]

    def _archive_segment(self, segment: _ClusterItem) -> None:
        empty = _ClusterItem(np.zeros_like(segment.total), 0.0, segment.cluster_id)
        speaker = self._archive.setdefault(segment.cluster_id, empty)
        speaker.total += segment.total
        speaker.seconds += segment.seconds
        if len(self._archive) > _MAX_ARCHIVED_SPEAKERS:
            del self._archive[min(self._archive, key=lambda key: self._archive[key].seconds)]


def _cluster_items(items: Sequence[_ClusterItem], archived_count: int) -> list[list[_ClusterItem]]:
    """Agglomerative clustering by centroid. No two of the first `archived_count` items merge."""
    clusters = [[item] for item in items]
    totals = np.array([item.total for item in items], np.float64)
    products, seconds = totals @ totals.T, np.array([item.seconds for item in items])
    is_enrolled = np.array([item.is_enrolled for item in items])
    is_allowed = ~np.eye(len(items), dtype=bool)
    is_allowed[:archived_count, :archived_count] = False
    while is_allowed.any():
        lengths = np.sqrt(np.maximum(products.diagonal(), 1e-12))
        cosines = products / np.outer(lengths, lengths)
        scores = np.where(is_allowed, compute_similarity(cosines, seconds[:, None], seconds), -9)
        is_mergeable = scores >= _MERGE_SIMILARITY
        if not is_mergeable.any():
            is_small = (seconds < _MIN_CLUSTER_SECONDS) & ~is_enrolled
            is_mergeable = is_allowed & (is_small[:, None] | is_small)
        if not is_mergeable.any():
            break
        # Short segments are ordered by their raw cosine, so that reliable pairs merge first.
        first, second = sorted(
            divmod(int(np.where(is_mergeable, cosines, -9).argmax()), len(items))
        )
        products[first] += products[second]
        products[:, first] += products[:, second]
        seconds[first] += seconds[second]
        is_enrolled[first] |= is_enrolled[second]
        is_allowed[second] = is_allowed[:, second] = False
        clusters[first], clusters[second] = clusters[first] + clusters[second], []
    return [cluster for cluster in clusters if cluster]
