"""The sections that follow from scores: the ranking, the runs, subgroups, classes and clear leads."""

from collections.abc import Iterator
from itertools import combinations
from statistics import median

from scorer.core.scores import score_rows
from scorer.reading.problems import plural
from scorer.results.overview.figures import ranking_figure, shake_up_figure, significance_figure
from scorer.results.overview.runs import Results
from scorer.results.overview.sections import Between, Cell, PValue, Section
from scorer.stats.ranks import explanation, hardest_first_key, ranks_of

_CLASSES_SHOWN = 100


def ranking(results: Results, remark: str) -> Iterator[Section]:
    statistics, scheme = results.statistics, results.scheme
    score, *others = results.figure_titles()
    header = ["Rank", "Team", score, "95% interval", "Rank range", *others]
    rows: list[list[Cell]] = []
    for placing in results.placings:
        own, *figures = results.figures(placing.scores)
        interval = Between(placing.interval.low, placing.interval.high)
        ranks = Between(*statistics.ranks.range(placing.key)) if placing.rank else None
        rows.append([placing.rank, placing.name, own, interval, ranks, *figures])
    note = (
        f"{scheme.explanation} {explanation(scheme.unit)} "
        f"Intervals and ranges come from {statistics.resamples:,} resamples of {scheme.unit}s. {remark}"
    ).strip()
    drawing = ranking_figure(results)
    yield Section("ranking", "Final ranking", note, header, rows, 2, 2, mark_best=True, drawing=drawing)


def significance(results: Results) -> Iterator[Section]:
    if len(teams := results.teams) < 2:
        return
    ranks = results.statistics.ranks
    rows: list[list[Cell]] = [
        [
            a.name,
            b.name,
            abs(a.scores.score - b.scores.score),
            PValue(ranks.p_value(a.key, b.key)),
            ranks.ahead(a.key, b.key),
        ]
        for a, b in combinations(teams, 2)
    ]
    yield Section(
        "significance",
        "Leads between teams",
        "The p-values are adjusted for all pairs by step-down max-t. A lead is clear at 0.05 or less.",
        ["Team", "Against", "Lead", "Adjusted p", "Clearly ahead"],
        rows,
        text_columns=2,
        key_columns=2,
        rows_shown=max(10, len(teams) - 1),
        drawing=significance_figure(results),
    )


def public_and_private(results: Results, decimals: int) -> Iterator[Section]:
    if results.public_rows is None:
        return
    stood = {run.owner: run for run in results.runs if run.public and not run.baseline}
    scores = [results.public_score(stood.get(team.run.owner, team.run)) for team in results.teams]
    public = ranks_of([round(score, decimals) for score in scores])
    private = [team.rank or 0 for team in results.teams]
    rows: list[list[Cell]] = [
        [team.name, score, before, team.scores.score, after, before - after]
        for team, score, before, after in zip(results.teams, scores, public, private, strict=True)
    ]
    yield Section(
        "public-private",
        "Public against private rank",
        "The public score is that of the team's run on the public board. Public scores that are equal "
        f"to {decimals} decimals share a rank.",
        ["Team", "Public score", "Public rank", "Private score", "Private rank", "Places gained"],
        rows,
        drawing=shake_up_figure(public, private),
    )


def subgroups(results: Results) -> Iterator[Section]:
    if not (groups := results.teams[0].scores.groups):
        return
    scheme, shuffled = results.scheme, results.statistics.shuffled_worst_group
    # A name such as "Female" needs no dimension before it; "2" and "yes" do.
    plain = len({x.name for x in groups if x.name[0].isupper() and len(x.name) > 3}) == len(groups)
    header = [("" if plain else f"{x.dimension}: ") + f"{x.name} ({x.items:,})" for x in groups]
    rows: list[list[Cell]] = []
    for placing in results.placings:
        scores = [group.score for group in placing.scores.groups]
        rows.append([placing.name, min(scores), shuffled[placing.key], *scores])
    note = (
        f"{scheme.headline.title} in each subgroup, whose number of {scheme.item}s is in brackets. Some "
        "group is always the worst, and small ones most often. “By chance” is the worst group's mean score "
        "when the groups are dealt at random; a real worst group near that figure is no sign of unfairness."
    )
    header = ["Team", "Worst group", "By chance", *header]
    yield Section("subgroups", "Teams by subgroup", note, header, rows, mark_best=True)


def classes(results: Results, decimals: int) -> Iterator[Section]:
    present = sorted((x for x in results.teams[0].scores.classes if x.support), key=lambda x: -x.support)
    if len(present) < 2:
        return
    title, f1 = results.scheme.class_title, {}
    for placing in results.placings:
        f1[placing] = {figures.label: figures.f1 for figures in placing.scores.classes}
    yield Section(
        "teams-by-class",
        "Teams by class",
        f"{title} of each class that the gold has, the commonest first.",
        ["Team", *(each.name for each in present)],
        [[placing.name, *(own[each.label] for each in present)] for placing, own in f1.items()],
        mark_best=True,
    )
    summary: list[tuple[tuple[float, float, str], list[Cell]]] = []
    for each in present:
        scores = [f1[team][each.label] for team in results.teams]
        best = [team.name for team, score in zip(results.teams, scores, strict=True) if score == max(scores)]
        leader = best[0] if len(best) == 1 else plural(len(best), "team")
        # A board knows only the rounded scores, and must give the same order.
        key = hardest_first_key(each.name, [round(score, decimals) for score in scores])
        figures = max(scores), float(median(scores)), min(scores)
        summary.append((key, [each.name, leader, each.support, *figures]))
    yield Section(
        "classes",
        "Classes, the hardest first",
        f"The highest, median and lowest {title} among the teams. The hardest has the lowest median.",
        ["Class", "Best team", f"Gold {results.gold.mark}s", "Highest", "Median", "Lowest"],
        [row for _, row in sorted(summary, key=lambda each: each[0])],
        text_columns=2,
        rows_shown=_CLASSES_SHOWN,
    )


def runs(results: Results) -> Iterator[Section]:
    if not any(run.team for run in results.runs):
        return
    places = {team.run.owner: place for place, team in enumerate(results.teams)}
    has_public = results.public_rows is not None
    rows: list[list[Cell]] = [
        [
            *(run.owner, run.name, run.ranked),
            *results.figures(score_rows(results.gold, run.counts, results.rows)),
            *([results.public_score(run)] if has_public else []),
        ]
        for run in sorted(results.runs, key=lambda run: places.get(run.owner, len(places)))
        if not run.baseline
    ]
    header = ["Team", "System", "Ranked", *results.figure_titles(), *["Public score"] * has_public]
    note = "Each team's runs in the order in which they came. One of them counts for the ranking."
    yield Section("runs", "Every team's runs", note, header, rows, text_columns=2, key_columns=2)


def descriptions(results: Results) -> Iterator[Section]:
    rows: list[list[Cell]] = [
        [placing.name, placing.run.name, " ".join([placing.run.description, *placing.run.links]).strip()]
        for placing in results.placings
        if placing.run.description or placing.run.links
    ]
    if rows:
        note = "The ranked systems, in their teams' own words."
        yield Section("descriptions", "System descriptions", note, ["Team", "System", "Description"], rows, 3)
