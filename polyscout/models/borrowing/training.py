"""Whether to borrow, and how much. All of it is decided from the training rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from polyscout.models.borrowing.kernel import Kernel
from polyscout.models.borrowing.lender import Loan
from polyscout.models.borrowing.model import Borrowing, Terms, at_conditions
from polyscout.models.borrowing.offers import LEAST_MATERIALS, Distinct, Grouped, Offer, teach
from polyscout.models.borrowing.process import Columns
from polyscout.models.borrowing.regression import Outputs, Regression
from polyscout.models.dataset import Dataset, Vector
from polyscout.models.fitted import Fitted

_LEAST_GROUPS = 10
_MOST_MATERIALS = 2000  # With more, a property knows about as much as its lenders.
_MOST_OF_OTHER_LEVEL = 1000  # Rows.
# The two models weigh inversely as this power of their mean square errors. Least squares would
# follow a few large errors, and did worse.
_KEENNESS = 1.5
# Twice the log of the likelihood ratio, from which a gain begins to count and counts in full. The
# lenders were chosen on the same rows, so shuffled values often show a little.
_EVIDENCE = (2.0, 10.0)


def blind_to(training: Dataset, test: Dataset) -> Dataset:
    """The model of these rows will predict each `test` row with lenders that lack its group."""
    if not training.offers:
        return training
    pooled = test.with_lower()[0]
    rows = np.isin(pooled.groups, test.groups)
    unseen = Grouped.of(Columns.of(test.sets[0]).read(pooled.x[rows]), pooled.groups[rows])
    return replace(training, offers=replace(training.offers, unseen=unseen))


def with_borrowed(own: Fitted, data: Dataset, seed: int) -> Fitted:
    """`own` is the model of `data` alone. It comes back as it is unless borrowing helps."""
    if not data.offers or len(np.unique(data.groups)) < _LEAST_GROUPS:
        return own
    if data.rows["material_id"].n_unique() > _MOST_MATERIALS:
        return own
    columns, (y, typical) = Columns.of(data.sets[0]), _at_typical_conditions(own, data)
    reading = columns.read(data.x)
    _, first, y = Distinct.of(reading, y)
    materials = Grouped(reading.take(first), data.groups[first])
    levels = _other_levels(data, columns)
    offers = [*levels, *data.offers.each]
    knowing, blind = np.stack([offer.outputs(materials) for offer in offers], axis=2)
    spreads, sizes = np.array([(each.taught.spread, len(each.taught.keys)) for each in offers]).T
    outputs = Outputs(knowing, blind, spreads, sizes)
    regression = Regression(Kernel.on(materials.reading), y, materials.groups, seed)
    found = regression.fit(outputs)
    if (found.lenders < len(levels)).all():
        return own
    # The same process without the other properties stands in for `own`, whose errors are not known.
    alone = regression.fit(outputs.take(np.arange(len(levels))))
    if not (share := earned_share(found.misses, alone.misses, len(np.unique(materials.groups)))):
        return own
    kept = [offers[at] for at in found.lenders]
    lenders = tuple(offer.taught.lender for offer in kept)
    loans = tuple(
        offer.loan.model_copy(update={"weight": float(share * weight)})
        for offer, weight in zip(kept, found.weights, strict=True)
    )
    terms = Terms(found.borrowed, share, columns, typical)
    return Borrowing(own, terms, lenders, loans, _blind_outputs(kept, data.offers.unseen))


def earned_share(with_lenders: Vector, without: Vector, groups: int) -> float:
    """From the errors on held-out groups. It is less, or zero, where the gain may be luck."""
    alone = without @ without + 1e-300
    share = 1 / (1 + (with_lenders @ with_lenders / alone) ** _KEENNESS)
    mean = share * with_lenders + (1 - share) * without
    evidence = groups * np.log(alone / (mean @ mean + 1e-300))
    return float(share * np.interp(evidence, _EVIDENCE, (0, 1)))


def _at_typical_conditions(own: Fitted, data: Dataset) -> tuple[Vector, Vector]:
    """The values as `own` would have them there, and the columns of those conditions."""
    if not data.encoding:
        return data.y, np.empty(0)
    typical = data.encoding.beside(np.empty((1, 0)), data.encoding.typical)[0]
    effects = own.members(data.x).mean(axis=1) - at_conditions(own, data.x, typical)
    return data.y - effects, typical


def _other_levels(data: Dataset, columns: Columns) -> list[Offer]:
    """The own model learns from these, so other properties must add to what they say. They are
    taught here, from rows that already lack whatever a fold holds out."""
    offers = []
    for _, level in data.lower.levels() if data.lower else ():
        apart = ~np.isin(level.groups, data.groups)
        order = np.argsort(apart + np.random.default_rng(0).random(len(apart)))
        rows = order[~level.is_mixed[order]][:_MOST_OF_OTHER_LEVEL]
        if level.rows["material_id"][rows].n_unique() < LEAST_MATERIALS:
            continue
        reading = columns.read(level.x[rows])
        if (taught := teach(reading, level.y[rows])).has_skill:
            loan = Loan.of(level.modelled, level.rows["fidelity"][0], len(taught.keys))
            offers.append(Offer(loan, taught, partial(columns.read, level.x[rows])))
    return offers


def _blind_outputs(offers: list[Offer], unseen: Grouped | None) -> dict[int, Vector]:
    if unseen is None:
        return {}
    outputs = np.column_stack([offer.outputs(unseen)[1] for offer in offers])
    return dict(zip(unseen.reading.keys.tolist(), outputs, strict=True))
