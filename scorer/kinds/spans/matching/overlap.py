"""The largest one-to-one matching of spans that share a character."""

from heapq import heappop, heappush

EXPLANATION = "A predicted span is right if it overlaps a gold span, and no span is matched twice."


def matches(gold: set[tuple[int, int]], predicted: set[tuple[int, int]]) -> int:
    """The span that ends first takes the partner that ends first, since any other partner overlaps more."""
    spans = [
        (start, end, side) for side, own in enumerate((gold, predicted)) for start, end in own if start < end
    ]
    unopened = sorted(spans, reverse=True)
    # For each side, the spans that have begun, as (end, start).
    opened: tuple[list[tuple[int, int]], ...] = ([], [])
    settled = set()
    pairs = 0
    for span in sorted(spans, key=lambda span: span[1]):
        if span in settled:
            continue
        settled.add(span)
        while unopened and unopened[-1][0] < span[1]:
            start, end, side = unopened.pop()
            heappush(opened[side], (end, start))
        other = 1 - span[2]
        while opened[other]:
            end, start = heappop(opened[other])
            if (start, end, other) not in settled:
                settled.add((start, end, other))
                pairs += 1
                break
    return pairs
