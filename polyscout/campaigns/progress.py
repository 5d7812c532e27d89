"""How a campaign stands, as tables."""

import json
from dataclasses import dataclass
from typing import Any

import polars as pl

from polyscout.campaigns.settings import Campaign
from polyscout.data.conditions import in_words
from polyscout.data.levels import Basis
from polyscout.data.properties import MIN_ANCHORED, Property
from polyscout.data.shown import INTERVAL, Shown, showing
from polyscout.md.columns import with_units
from polyscout.pages import short_number

_LISTED_ROWS = 20


@dataclass(frozen=True)
class Progress:
    campaign: Campaign
    prop: Property
    target: float | None  # What the hits of all rounds reach. A default needs a first round.
    # Each with its library, model, `has_skill`, screen, funnel, snapshot, `done` and its `target`.
    rounds: pl.DataFrame
    picks: pl.DataFrame  # Best first, with `verified`, `verified_stderr`, `hit` and `status`.
    bulk: pl.DataFrame  # The hits that are followed up as amorphous cells.
    limits_without_skill: tuple[str, ...]  # The limited properties whose model has no skill.
    set_aside: pl.DataFrame  # The verified level's measurements that retraining has refused.
    basis: Basis  # Of the verified level, and so of the target.
    limit_notices: tuple[str, ...]  # Of the limits on simulated properties.
    # The level of a default target that does not hold for the verified one. No pick is judged by it.
    other_level: str | None

    @property
    def warnings(self) -> list[str]:
        texts = [
            f"The model of {name} has no skill, so the limit on it passes candidates by chance. "
            "Measure more materials and train it again, or take the limit out."
            for name in self.limits_without_skill
        ]
        texts += self.limit_notices
        if self.other_level and self.picks["verified"].count():
            texts.append(
                f"The default target is that of level {self.other_level}, so no pick is judged yet. "
                f"That takes {MIN_ANCHORED} exact values at level {self.campaign.verify.level} and "
                "another run, or a target in the campaign's file."
            )
        if blind := self.rounds.filter(~pl.col("has_skill"))["round"].cast(pl.String).to_list():
            texts.append(
                f"The model of {self.prop.name} had no skill in round {', '.join(blind)}: it did "
                "no better than the mean. Those picks add data, but are not known to be promising."
            )
        for (source,), rows in self.set_aside.group_by("source", maintain_order=True):
            where = ", ".join(map(str, rows["row"].drop_nulls().head(_LISTED_ROWS)))
            texts.append(
                f"The values of {source}{f' (rows {where})' * bool(where)} made the model worse, and are set "
                "aside. They still count for the hits, so check them, and correct any that is wrong."
            )
        return texts

    def for_reading(self) -> "ShownProgress":
        """In the user's preferred units, and with the columns that name them."""
        shown = showing(self.prop)
        picks = shown.table(self.picks, [*INTERVAL, "verified"], ["verified_stderr"])
        picks = self._with_bases(picks).with_columns(
            in_words(picks["conditions"], self.prop.conditions)
        )
        changes: dict[str, Any] = {
            "target": None if self.target is None else shown.value(self.target),
            "rounds": shown.table(self.rounds, ["target"]),
            "picks": self._with_improvement_unit(picks, shown),
            "bulk": with_units(self.bulk, {"chain_tc": self.prop.unit}),
        }
        verified = shown.at_level(self.campaign.verify.level, self.basis)
        return ShownProgress(**vars(self) | changes, shown=verified)

    def _with_bases(self, picks: pl.DataFrame) -> pl.DataFrame:
        """A prediction is of the level of its round's model, which need not be the verified one."""
        models = self.rounds.select("round", basis="model_basis", level="model_fidelity")
        picks = picks.join(models, "round", "left", maintain_order="left")
        return picks.with_columns(verified_basis=pl.lit(self.basis))

    def _with_improvement_unit(self, picks: pl.DataFrame, shown: Shown) -> pl.DataFrame:
        """The expected improvement is on the scale of its round's model."""
        scales = {
            number: shown.like(self.prop.model_copy(update={"scale": scale}))
            for number, scale in self.rounds["round", "model_scale"].rows()
        }
        each = [scales[number] for number in picks["round"]]
        factors = pl.Series([own.scaled_spread(1.0) for own in each], dtype=pl.Float64)
        return picks.with_columns(
            pl.col("expected_improvement") * factors,
            expected_improvement_unit=pl.Series([own.scale_unit for own in each], dtype=pl.String),
        )

    @property
    def by_round(self) -> pl.DataFrame:
        best = pl.col("verified").min() if self.campaign.minimize else pl.col("verified").max()
        covered = pl.col("verified").is_between("lower", "upper")
        counts = self.picks.group_by("round").agg(
            picked=pl.len(), verified=pl.col("verified").count(), hits=pl.col("hit").sum(),
            hit_rate=pl.col("hit").mean(), in_interval=covered.sum(), best=best,
        )  # fmt: skip
        facts = self.rounds.select("round", "model_version", "done", "snapshot", "library")
        return counts.join(facts, "round").sort("round")

    @property
    def funnel(self) -> pl.DataFrame:
        """A row for each step, and a column for each round."""
        outcomes = self.by_round.select("picked", "verified", "hits").to_dicts()
        rows = [
            {"round": f"round {number}", "step": step, "count": count}
            for (number, funnel), outcome in zip(
                self.rounds["round", "funnel"].rows(), outcomes, strict=True
            )
            for step, count in (json.loads(funnel) | outcome).items()
        ]
        return pl.DataFrame(rows).pivot("round", index="step") if rows else pl.DataFrame()

    @property
    def front(self) -> pl.DataFrame:
        """The verified picks that no other beats on both the property and accessibility."""
        gain = pl.col("verified") * (-1 if self.campaign.minimize else 1)
        ranked = self.picks.drop_nulls("verified").sort("sa_score", -gain)
        return ranked.filter((gain > gain.cum_max().shift()).fill_null(True))


@dataclass(frozen=True)
class ShownProgress(Progress):
    """All its values are in the unit of `shown`."""

    shown: Shown

    def for_reading(self) -> "ShownProgress":
        return self

    @property
    def goal(self) -> str:
        """What a hit reaches, with its unit."""
        return f"{short_number(self.target or 0, 4)} {self.shown.symbol}".strip()

    @property
    def goal_in_words(self) -> str:
        if self.other_level:
            return f"{self.goal} at level {self.other_level}, for now"
        return self.goal + " in simulation" * (self.basis == "simulated")

    @property
    def listing(self) -> pl.DataFrame:
        numbers: tuple[str, ...] = (*INTERVAL, "verified", "verified_stderr")
        if self.picks["verified_bound"].count():
            numbers = (*INTERVAL, "verified_bound", "verified", "verified_stderr")
        unit = pl.lit(self.shown.symbol).alias("unit")
        conditions = ["conditions"] * bool(self.picks["conditions"].count())
        return self.picks.select(
            "round",
            "smiles",
            *numbers,
            unit,
            "basis",
            "verified_basis",
            *conditions,
            "sa_score",
            "status",
        )

    @property
    def by_round(self) -> pl.DataFrame:
        rows = super().by_round
        unit = pl.repeat(self.shown.symbol, len(rows), eager=True).alias("unit")
        return rows.insert_column(rows.get_column_index("best") + 1, unit)
