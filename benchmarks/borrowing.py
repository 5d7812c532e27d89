"""What thirty rows gain by borrowing from the starter's other sets.

uv run python benchmarks/borrowing.py [thirty] [shuffled] [strangers] [cost]

The sets and draws were fixed before the method was developed, which took other draws.
"""

import sys
import time
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl
from measure import SHARED

from polyscout.chem.notation import read_materials
from polyscout.data.curation import reason_column
from polyscout.data.properties import BUILT_IN
from polyscout.data.published import SETS
from polyscout.descriptors.sets import FOR_MODELS, column_names, descriptor_set
from polyscout.models.borrowing.lender import Loan
from polyscout.models.borrowing.offers import MOST_MATERIALS, Offer, Offers, teach
from polyscout.models.borrowing.process import Columns
from polyscout.models.dataset import Dataset
from polyscout.models.evaluation import calibrate, gather
from polyscout.models.fitted import Fitted
from polyscout.models.fitting import fit_and_predict, fit_recipe
from polyscout.models.recipe import Recipe
from polyscout.models.validation import make_folds
from polyscout.store.starter import PROPERTIES

DESCRIPTORS, RECIPE = descriptor_set(FOR_MODELS), Recipe()
ROWS, MOST_TESTED, DRAWS = 30, 1000, range(100, 104)
TESTED = (
    ("density", "polyarena"),
    ("glass_transition", "bicerano"),
    ("dielectric_constant", "khazana-crystal"),
    ("ionization_energy", "khazana-chain"),
    ("crystal_band_gap", "khazana-crystal"),
    ("permeability_co2", "msa"),
    ("electron_affinity", "khazana-chain"),
    ("refractive_index", "khazana-crystal"),
    ("melting_point", "openpoly"),
    ("amorphous_tc", "radonpy"),
)


@cache
def described(text: str) -> tuple[str, np.ndarray] | None:
    (material,), _ = read_materials(pl.Series([text]))
    if material and material.kind == "polymer":
        return material.material_id, DESCRIPTORS.of_materials([material]).values[0]
    return None


@cache
def public_sets() -> dict[tuple[str, str], Dataset]:
    """By property and level, as the starter curates them, with one row for each material."""
    found = {}
    for published in SETS.values():
        # The melting points of molecules have no level of their own.
        wanted = [(n, each) for n, each in published.measured if n in PROPERTIES and each.fidelity]
        table = published.download(SHARED / "data/mirror") if wanted else None
        for name, layout in wanted:
            rows = table.rename({layout.column or name: "value"}).drop_nulls("value")
            if reason_column(name) in rows:
                rows = rows.filter(pl.col(reason_column(name)).is_null())
            found[name, layout.fidelity] = _dataset(name, rows)
    return found


def _dataset(name: str, table: pl.DataFrame) -> Dataset:
    prop, ids = BUILT_IN[name], [(described(text) or [None])[0] for text in table["smiles"]]
    rows = (
        table.with_columns(material_id=pl.Series(ids))
        .filter(pl.col("material_id").is_not_null(), (pl.col("value") > 0) | (prop.scale != "log2"))
        .group_by("material_id")
        .agg(pl.col("smiles").first(), pl.col("value").median())
        .sort("material_id")
        .head(MOST_MATERIALS)
        .with_columns(canonical_smiles="smiles", fidelity=pl.lit("experiment"))
    )
    x = np.array([described(text)[1] for text in rows["smiles"]])
    y, names = rows["value"].to_numpy(), column_names([DESCRIPTORS])
    data = Dataset(rows, (DESCRIPTORS,), names, x, y, np.arange(len(y)), prop=prop)
    return data.on_scale(prop.scale)


@cache
def _offer(name: str, level: str) -> Offer:
    data = public_sets()[name, level]
    read = partial(Columns.of(DESCRIPTORS).read, data.x)
    return Offer(Loan.of(data.modelled, level, len(data.y), "0"), teach(read(), data.y), read)


def helped(data: Dataset, name: str, level: str | None = None) -> Dataset:
    """With every public set as a lender, but for one level of a property, or all of them."""
    others = (key for key in public_sets() if key[0] != name or level not in (None, key[1]))
    offers = (_offer(*key) for key in others)
    return replace(data, offers=Offers(tuple(each for each in offers if each.taught.has_skill)))


def trial(data: Dataset, seed: int, with_intervals: bool) -> tuple[float, float, float]:
    """The RMSE without borrowing and with it, and the coverage of intervals made as `train` does."""
    order = np.random.default_rng(seed).permutation(len(data.y))
    training, test = data.take(order[:ROWS]), data.take(order[ROWS:][:MOST_TESTED])
    alone, found = (
        fit_and_predict(each, RECIPE, test) for each in (replace(training, offers=None), training)
    )
    errors = [np.sqrt(np.mean((each.value - test.y) ** 2)) for each in (alone, found)]
    if not with_intervals:
        return *errors, np.nan
    folds = make_folds(training, RECIPE.validation)
    held_out = [
        fit_and_predict(
            folds.training_set(training, fold),
            RECIPE,
            training.take(np.flatnonzero(folds.of_row == fold)),
        )
        for fold in range(folds.count)
    ]
    half = calibrate(training, gather(folds, held_out)).half_widths(found)
    return *errors, np.mean(np.abs(found.value - test.y) <= half)


def cost() -> None:
    """CPU time for a candidate, from its text to its estimate, with 100 rows of each set."""
    texts = pl.read_csv(SHARED / "data/library/smipoly.csv.gz")["smiles"].sample(4096, seed=0)
    start = time.process_time()
    x = DESCRIPTORS.of_materials([each for each in read_materials(texts)[0] if each]).values
    reading = time.process_time() - start

    def seconds(*models: Fitted) -> float:
        x[:, 0] += 1e-3  # So that no output is remembered from before.
        start = time.process_time()
        for model in models:
            model.estimate(x)
        return reading + time.process_time() - start

    pairs = {}
    for name, level in TESTED[:5] + TESTED[-1:]:
        data = helped(public_sets()[name, level], name, level).take(np.arange(100))
        pairs[name] = [fit_recipe(RECIPE, d)[0] for d in (replace(data, offers=None), data)]
    seconds(*pairs["density"])
    cases = {name: [pair] for name, pair in pairs.items()} | {"five": [*pairs.values()][:5]}
    for name, chosen in cases.items():
        alone, borrowing = (seconds(*models) / len(x) for models in zip(*chosen, strict=True))
        print(f"{name}: {1e3 * alone:.2f} ms alone, {borrowing / alone:.2f} times that borrowing")


def main(case: str) -> None:
    """For `strangers`, no set of the same property lends either."""
    means = []
    for name, level in TESTED:
        if case == "strangers" and sum(key[0] == name for key in public_sets()) == 1:
            continue
        data = helped(public_sets()[name, level], name, None if case == "strangers" else level)
        if case == "shuffled":
            order = np.random.default_rng(0).permutation(len(data.y))
            data = replace(
                data, y=data.y[order], rows=data.rows.with_columns(value=data.values[order])
            )
        draws = DRAWS[:2] if case == "shuffled" else DRAWS
        alone, borrowing, covered = np.array([trial(data, d, case != "strangers") for d in draws]).T
        means.append((np.mean(borrowing / alone), covered.mean()))
        print(
            f"{case} {name} at {level} ({len(data.y)}): RMSE {alone.mean():.3g} alone, "
            f"{borrowing.mean():.3g} borrowing, ratio {means[-1][0]:.3f} "
            f"(worst draw {max(borrowing / alone):.2f}), coverage {means[-1][1]:.1%}",
            flush=True,
        )
    print("{}: mean ratio {:.3f}, mean coverage {:.1%}".format(case, *np.mean(means, axis=0)))


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ("thirty", "shuffled", "strangers", "cost"):
        cost() if chosen == "cost" else main(chosen)
