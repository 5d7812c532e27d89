"""The default model on the eight Khazana sets, beside the best published errors.

    uv run python benchmarks/khazana.py [SEED]

Seed 1 gives the papers' folds. A set may borrow from the other seven, which then predict each test
row without their own values of that polymer.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from measure import SHARED
from sklearn.model_selection import KFold

import polyscout
from polyscout.chem.notation import read_materials
from polyscout.data.properties import BUILT_IN
from polyscout.descriptors.sets import FOR_MODELS, SETS, column_names
from polyscout.models.borrowing.lender import Loan
from polyscout.models.borrowing.offers import Offer, Offers, teach
from polyscout.models.borrowing.process import Columns
from polyscout.models.dataset import Dataset
from polyscout.models.fitting import fit_and_predict
from polyscout.models.recipe import Recipe

# By file: the property, and the RMSE of MIPS.
FILES = {
    "egc": ("band_gap", 0.429),
    "egb": ("crystal_band_gap", 0.460),
    "eea": ("electron_affinity", 0.267),
    "ei": ("ionization_energy", 0.384),
    "Xc": ("crystallization_tendency", 16.4),
    "eps": ("dielectric_constant", 0.484),
    "nc": ("refractive_index", 0.083),
    "eat": ("atomization_energy", 0.038),
}
DESCRIPTORS = SETS[FOR_MODELS]


def dataset(file: str) -> Dataset:
    """Every row in the file's order, since the folds depend on it."""
    table = pl.read_csv(next(SHARED.glob(f"data/mirror/**/{file}.csv")))
    rows = polyscout.identify(table).with_columns(fidelity=pl.lit("khazana"))
    x = DESCRIPTORS.of_materials(read_materials(table["smiles"])[0]).values
    groups = rows["material_id"].rank("dense").to_numpy().astype(np.int64)
    prop = BUILT_IN[FILES[file][0]].model_copy(update={"scale": "linear"})
    names, y = column_names([DESCRIPTORS]), table["value"].to_numpy()
    return Dataset(rows, (DESCRIPTORS,), names, x, y, groups, prop=prop)


def offer(data: Dataset) -> Offer:
    read = partial(Columns.of(DESCRIPTORS).read, data.x)
    return Offer(Loan.of(data.prop, "khazana", len(data.y)), teach(read(), data.y), read)


def mean_rmse(data: Dataset, seed: int) -> float:
    errors = []
    for train, test in KFold(5, shuffle=True, random_state=seed).split(data.y):
        found = fit_and_predict(data.take(train), Recipe(), data.take(test))
        errors.append(np.sqrt(np.mean((found.value - data.y[test]) ** 2)))
    return float(np.mean(errors))


def main(seed: int) -> None:
    sets = {file: dataset(file) for file in FILES}
    offers, ratios = {file: offer(data) for file, data in sets.items()}, []
    for file, data in sets.items():
        others = Offers(tuple(each for name, each in offers.items() if name != file))
        alone, borrowing = (mean_rmse(each, seed) for each in (data, replace(data, offers=others)))
        best = FILES[file][1]
        ratios.append((alone / best, borrowing / best))
        print(f"{file}: {alone:.3g} alone, {borrowing:.3g} borrowing, {best} published", flush=True)
    for summary in (np.mean, np.median):
        alone, borrowing = summary(ratios, axis=0)
        print(f"{summary.__name__} over published: {alone:.3f} alone, {borrowing:.3f} borrowing")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
