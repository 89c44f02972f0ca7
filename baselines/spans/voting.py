"""A vote among several systems' spans for one note."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from baselines.spans.decoding import ranked
from baselines.spans.tags import Found


class _Ballot(NamedTuple):
    start: int
    end: int
    member: int
    weight: float


def vote(members: Sequence[Sequence[Found]], weights: Sequence[float] | None = None) -> list[Found]:
    """One span for each cluster, with its support as its confidence.

    The support is the weighted mean of the members' confidences, counting 0 for one that lacks the span.
    """
    weights = weights or [1.0] * len(members)
    ballots = defaultdict(list)
    for member, (spans, weight) in enumerate(zip(members, weights, strict=True)):
        for start, end, category, confidence in ranked(spans) if weight else ():
            ballots[category].append(_Ballot(start, end, member, weight * confidence))
    return ranked(
        Found(*_boundaries(cluster), category, sum(ballot.weight for ballot in cluster) / sum(weights))
        for category in ballots
        for stretch in _stretches(ballots[category])
        for cluster in _clusters(stretch)
    )


def _stretches(ballots: list[_Ballot]) -> list[list[_Ballot]]:
    """Chains of overlapping spans: no cluster reaches across two."""
    stretches: list[list[_Ballot]] = []
    reach = 0
    for ballot in sorted(ballots):
        if ballot.start >= reach:
            stretches.append([])
        stretches[-1].append(ballot)
        reach = max(reach, ballot.end)
    return stretches


def _clusters(ballots: list[_Ballot]) -> Iterator[list[_Ballot]]:
    """The best supported span leads, joined by each other member's nearest; and so on with the rest.

    A member has one ballot in a cluster, so one long span cannot merge two that the others keep apart.
    """
    agreement: dict[tuple[int, int], float] = defaultdict(float)
    for ballot in ballots:
        agreement[ballot[:2]] += ballot.weight
    waiting = sorted(ballots, key=lambda ballot: (-agreement[ballot[:2]], ballot.member))
    while waiting:
        leader = waiting[0]
        cluster = {leader.member: leader}
        near = [ballot for ballot in waiting if _overlap(leader, ballot) > 0]
        for ballot in sorted(near, key=lambda ballot: -_overlap(leader, ballot)):
            cluster.setdefault(ballot.member, ballot)
        yield list(cluster.values())
        waiting = [ballot for ballot in waiting if cluster.get(ballot.member) is not ballot]


def _overlap(a: _Ballot, b: _Ballot) -> float:
    return (min(a.end, b.end) - max(a.start, b.start)) / (max(a.end, b.end) - min(a.start, b.start))


def _boundaries(cluster: list[_Ballot]) -> tuple[int, int]:
    """Each end is voted on apart. The leader comes first, so it wins a tie."""
    starts: dict[int, float] = defaultdict(float)
    ends: dict[int, float] = defaultdict(float)
    for ballot in cluster:
        starts[ballot.start] += ballot.weight
        ends[ballot.end] += ballot.weight
    start, end = max(starts, key=starts.__getitem__), max(ends, key=ends.__getitem__)
    return (start, end) if start < end else cluster[0][:2]
