"""An ensemble of runs and submission files, tuned only on notes that no member trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from baselines.progress import say
from baselines.runs.cross_fitting import CrossFit, Step, cross_fit, group_numbers
from baselines.runs.ensemble_selection import select
from baselines.runs.folder import Run, digest_of
from baselines.runs.system import Ensemble
from baselines.runs.text_hashes import seen
from baselines.spans.answers import Predicted, read_file, read_input, report, submission
from baselines.spans.data import LabelledNotes, read_labelled, read_spans
from baselines.spans.held_out import kept_spans
from baselines.spans.settings import SpanRecipe, SpanRun
from baselines.spans.system import SpanSystem
from baselines.spans.voting import vote
from scorer.cli.shared import warn
from scorer.core.counts import Counts, Floats, Mask
from scorer.core.scores import score_rows
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.task import SpanTask
from scorer.reading.problems import InputError, plural

SpanEnsemble = Ensemble[SpanRecipe, SpanTask]
_HALF = 0.5
# Nearest to a half first, so that a tie changes least.
_SUPPORTS = sorted((step / 20 for step in range(1, 21)), key=lambda support: abs(support - _HALF))
# So that --support 0.67 asks for two members of three.
_ROUNDING = 0.005


@dataclass(frozen=True)
class Vote:
    weights: tuple[float, ...]
    support: float = _HALF
    # Without them, every span counts as certain.
    confidences: bool = False


def ensemble(plan: SpanEnsemble) -> str:
    plan = replace(plan, task=replace(plan.task, tokenizer=plan.tokenizer or plan.task.tokenizer))
    data = _tuning_data(plan)
    notes = read_input(plan.request)
    # Files are read first, so that a bad one is refused before any model runs.
    files = {
        path: read_file(path, notes, plan.task, "choose the notes with --split_file") for path in plan.files
    }
    chosen = _tuned(plan, data) if data else _untuned(plan)
    used = [member for member, weight in zip(plan.members, chosen.weights, strict=True) if weight]
    members = [SpanSystem.of(one).finder()(notes) if isinstance(one, Run) else files[one] for one in used]
    votes = _votes(members, [*filter(None, chosen.weights)], chosen.confidences)
    agreed = _supported(votes, chosen.support)
    return submission(plan.task, agreed, plan.request.confidence)


def _tuning_data(plan: SpanEnsemble) -> str | None:
    if plan.support and (plan.data or plan.select):
        option = "--data" if plan.data else "--select"
        raise InputError(f"--support takes the place of tuning with {option}; give one of them")
    sources = (run.source for run in plan.runs if plan.select)
    data = plan.data or next(filter(None, sources), None)
    if not data and (plan.validation or plan.select):
        option = "--select" if plan.select else "--validation"
        raise InputError(f"{option} needs --data, whose gold scores the members' held-out predictions")
    return data


def _untuned(plan: SpanEnsemble) -> Vote:
    support = plan.support or _HALF
    for name, own in plan.voters():
        # With most of the votes it decides every boundary too.
        if (share := sum(own) / len(own)) > _HALF and 1 - share < support - _ROUNDING <= share:
            raise InputError(f"the others could never outvote {name}, so the result would be its own spans")
    say(f"Not tuned: keeping the spans that at least {support:.0%} of the members find")
    return Vote((1.0,) * len(plan.members), support)


def _tuned(plan: SpanEnsemble, data: str) -> Vote:
    files = plan.files
    labelled = read_labelled(plan.task, data, needs_validation=bool(files))
    gold = labelled.gold(_fair_items(plan, labelled, data))
    notes = gold.inputs.notes
    advice = "to tune, give each file's predictions for the validation notes with --validation"
    read_files = iter([read_file(path, notes, plan.task, advice) for path in plan.validation or files])
    members = [_held_out(one, notes) if isinstance(one, Run) else next(read_files) for one in plan.members]
    tuned, score = _fit(gold, members, plan.select)
    for name, predicted, weight in zip(plan.names, members, tuned.weights, strict=True):
        say(f"{name}: weight {weight:.2f}, validation score {report(gold, predicted).score:.4f}")
    on = f"at support {tuned.support:g}, on {plural(len(notes), 'note')}"
    say(f"Ensemble: validation score {score:.4f}, {on}")
    return tuned


def _fit(gold: SpanGold, members: Sequence[Predicted], selecting: bool) -> tuple[Vote, float]:
    """The vote and its cross-fitted score. The parts try much the same votes, so their counts are kept."""

    @lru_cache(maxsize=1)
    def clusters(weights: tuple[float, ...], confidences: bool) -> tuple[Predicted, dict[int, Counts]]:
        """Beside them go the counts for each number of spans kept, since many supports keep the same."""
        return _votes(members, weights, confidences), {}

    @cache
    def count(tried: Vote) -> Counts:
        votes, known = clusters(tried.weights, tried.confidences)
        kept = _supported(votes, tried.support)
        if (number := sum(map(len, kept.values()))) not in known:
            known[number] = report(gold, kept).counts
        return known[number]

    def score(tried: Vote, rows: Mask) -> float:
        return score_rows(gold, count(tried), rows).score

    def best_support(start: Vote, rows: Mask) -> Vote:
        return max(
            (Vote(start.weights, support, True) for support in _SUPPORTS), key=lambda own: score(own, rows)
        )

    def selected(_: Vote, rows: Mask) -> Vote:
        def weighted(weights: Floats) -> Vote:
            return best_support(Vote(tuple(weights.tolist())), rows)

        return weighted(select(len(members), lambda weights: score(weighted(weights), rows)))

    steps: dict[str, Step[Vote]] = {"support": best_support}
    if selecting:
        steps["weights"] = selected
    even = Vote((1 / len(members),) * len(members))
    tuned = cross_fit(lambda _: even, steps, gold, count, group_numbers(gold.patients), CrossFit())
    tuned.announce()
    return tuned.final, score_rows(gold, tuned.counts(count)).score


def _fair_items(plan: SpanEnsemble, labelled: LabelledNotes, data: str) -> list[int]:
    """The validation notes and those that every member held out, less any that a member has only learnt."""
    notes = dict(zip(labelled.names, labelled.texts, strict=True))
    held_by_all = np.full(len(notes), not plan.files)
    fair = np.ones(len(notes), dtype=bool)
    for run in plan.runs:
        kept = kept_spans(run, notes)
        if kept and "tuning" not in run.metrics:
            warn([f"{run.folder}: its held-out spans are not cross-fitted; use a copy from `baselines tune`"])
        held = np.array([name in kept for name in notes])
        held_by_all &= held
        if (learnt := seen(run, labelled.texts)) is not None:
            fair &= held | ~np.array(learnt)
        elif digest_of(read_spans(run, data).identity) != run.data_digest:
            warn(
                [
                    f"{run.folder} is too old to say what it trained on, and {data} is not its own data. "
                    "If it trained on these validation notes, the tuning flatters it"
                ]
            )
    offered = held_by_all | np.isin(np.arange(len(notes)), labelled.validation)
    if not (offered & fair).any():
        raise InputError(
            f"{data}: every validation note is one that a member trained on, so nothing can be tuned; "
            "train the members on one split or with --set folds=5, or give --support in place of tuning"
        )
    if lost := int((offered & ~fair).sum()):
        say(f"Tuning leaves out {plural(lost, 'validation note')} that a member trained on")
    return np.flatnonzero(offered & fair).tolist()


def _held_out(run: SpanRun, notes: Mapping[str, str]) -> Predicted:
    kept = kept_spans(run, notes)
    others = {name: text for name, text in notes.items() if name not in kept}
    return {**kept, **(SpanSystem.of(run).finder()(others) if others else {})}


def _certain(predicted: Predicted) -> Predicted:
    return {name: [span._replace(confidence=1.0) for span in spans] for name, spans in predicted.items()}


def _votes(members: Sequence[Predicted], weights: Sequence[float], confidences: bool) -> Predicted:
    members = members if confidences else [*map(_certain, members)]
    return {name: vote([member[name] for member in members], weights) for name in members[0]}


def _supported(votes: Predicted, support: float) -> Predicted:
    return {name: [span for span in votes[name] if span.confidence >= support - _ROUNDING] for name in votes}
