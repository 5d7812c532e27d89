"""The default model beside the published forest and beside Morgan counts with a forest.

    python benchmarks/accuracy.py [SET ...] [--seeds 11 12 13]

It also holds out the best tenth, and whole classes, and checks the intervals and the domain.
"""

import argparse
from collections.abc import Callable

import numpy as np
import polars as pl
from measure import SHARED
from rdkit import Chem
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from sklearn.ensemble import RandomForestRegressor

from polyscout.chem.notation import read_materials
from polyscout.data import published
from polyscout.descriptors.sets import FOR_MODELS, SETS, column_names
from polyscout.models.calibration import Calibration
from polyscout.models.dataset import grouped_folds
from polyscout.models.fit_blend import fit_blend
from polyscout.models.fitted import Estimate

DATA = SHARED / "data"
NAMES = column_names([SETS[FOR_MODELS]])
PUBLISHED_FOREST = {
    "n_estimators": 1049,
    "max_depth": 19,
    "min_samples_split": 4,
    "min_samples_leaf": 2,
}


def table(name: str) -> pl.DataFrame:
    """With `smiles`, `y` and `kind`. A molecule's class is its ring scaffold."""
    if name == "chain_tc":
        rows = pl.read_csv(DATA / "chain_tc/chain_tc.csv").with_columns(
            y=pl.col("chain_tc").log(2), kind="polymer_class"
        )
        return rows.join(
            pl.read_csv(DATA / "chain_tc/published_20_descriptors.csv", infer_schema_length=None),
            "id",
            maintain_order="left",
        )
    if name != "melting_point":
        return (
            published.SETS["pi1070"]
            .download(str(DATA / "mirror"))
            .select("smiles", y=name, kind="polymer_class")
            .drop_nulls()
        )
    rows = (
        published.SETS["melting-points"]
        .download(str(DATA / "mirror"))
        .select("smiles", y=pl.col("mpC").cast(float))
    )
    rows = rows.filter(pl.Series([each is not None for each in read_materials(rows["smiles"])[0]]))
    return rows.with_columns(
        kind=pl.Series([MurckoScaffoldSmiles(text) for text in rows["smiles"]])
    )


def out_of_fold(predict: Callable[..., tuple], folds: np.ndarray) -> list[np.ndarray]:
    parts = [predict(folds != fold, folds == fold) for fold in np.unique(folds)]
    back = np.argsort(np.argsort(folds, kind="stable"))
    return [np.concatenate(part)[back] for part in zip(*parts, strict=True) if len(part[0])]


def run(name: str, seeds: list[int]) -> None:
    rows = table(name)
    structures, y = read_materials(rows["smiles"])[0], rows["y"].to_numpy()
    x = SETS[FOR_MODELS].of_materials(structures).values
    groups = np.unique([each.material_id for each in structures], return_inverse=True)[1]
    # A material takes the class and the value of its first row, so that it stays on one side.
    first = np.unique(groups, return_index=True)[1][groups]
    generator = GetMorganGenerator(radius=2, fpSize=2048)
    counts = np.array(
        [generator.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in rows["smiles"]]
    )

    def ours(train, test):
        return fit_blend(x[train], y[train], groups[train], NAMES).estimate(x[test])

    def forest(columns, **settings):
        model = RandomForestRegressor(random_state=0, n_jobs=-1, **settings)
        return lambda train, test: (model.fit(columns[train], y[train]).predict(columns[test]),)

    def calibrated(train, test):
        inner = np.flatnonzero(train)
        folds = grouped_folds(groups[inner], 5, seeds[0])
        held = Estimate(*out_of_fold(lambda a, b: ours(inner[a], inner[b]), folds))
        return with_interval(Calibration.fit(held, y[inner]), ours(train, test))

    def with_interval(calibration, estimate):
        return estimate.value, calibration.half_widths(estimate), calibration.in_domain(estimate)

    def report(what, test, value, half, inside, rival):
        errors = np.abs(value - y[test])
        mse, other = np.mean(errors**2), np.mean((rival - y[test]) ** 2)
        rmse = [
            np.sqrt(np.mean(errors[part] ** 2)) if part.any() else np.nan
            for part in (inside, ~inside)
        ]
        print(
            f"{name}, {what}: R² {1 - mse / y[test].var():.3f}, MSE {mse:.4g}, {mse / other:.2f} of the forest's; "
            f"coverage {np.mean(errors <= half):.1%}; {np.mean(~inside):.0%} outside the domain, with "
            f"{rmse[1] / rmse[0]:.2f} times the RMSE "
            f"and {half[~inside].mean() / half[inside].mean():.2f} times the width",
            flush=True,
        )

    morgan = forest(counts[:, counts.any(axis=0)], max_features=1 / 3)
    rival = forest(rows[:, -20:].to_numpy(), **PUBLISHED_FOREST) if name == "chain_tc" else morgan
    results = []
    for seed in seeds:
        folds = grouped_folds(groups, 5, seed)
        held = Estimate(*out_of_fold(ours, folds))

        def others_calibrate(train, test, held=held):
            calibration = Calibration.fit(held.take(train), y[train])
            return with_interval(calibration, held.take(test))

        results.append(out_of_fold(others_calibrate, folds) + out_of_fold(rival, folds))
    everything = np.arange(len(y))
    report(
        "grouped folds",
        np.tile(everything, len(seeds)),
        *map(np.concatenate, zip(*results, strict=True)),
    )
    best = y[first] > np.quantile(y, 0.9)
    report("the best tenth held out", best, *calibrated(~best, best), *morgan(~best, best))
    folds = grouped_folds(rows["kind"].to_numpy()[first], 5, seeds[0])
    report(
        "classes held out", everything, *out_of_fold(calibrated, folds), *out_of_fold(morgan, folds)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "sets", nargs="*", default=["chain_tc", "amorphous_tc", "density", "melting_point"]
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[11, 12, 13])
    arguments = parser.parse_args()
    for each in arguments.sets:
        run(each, arguments.seeds)
