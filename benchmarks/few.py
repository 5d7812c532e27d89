"""A few measurements over a trained level, and one family of them over the public glass transitions.

uv run python benchmarks/few.py [density | tg | freesolv | family ...]
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl
from measure import SHARED

import polyscout
from polyscout.chem.notation import stored_material
from polyscout.data.published import SETS as PUBLISHED
from polyscout.descriptors.sets import FOR_MODELS, SETS, column_names
from polyscout.interpret.classes import classes_of
from polyscout.models.dataset import Dataset
from polyscout.models.fitting import examined, fit_recipe
from polyscout.models.recipe import Recipe

SEEDS = range(1000, 1020)
SLOW_SEEDS = SEEDS[:4]  # For what needs a fit of its own for each draw.
SIZES = (3, 5, 8, 19, 20, 40)
RECIPE = Recipe()


def public(name: str, prop: str, level: str) -> pl.DataFrame:
    table = PUBLISHED[name].download(str(SHARED / "data/mirror")).drop_nulls(prop)
    if (reason := f"{prop}_left_out") in table:
        table = table.filter(pl.col(reason).is_null())
    return table.select("smiles", value=pl.col(prop).cast(pl.Float64), fidelity=pl.lit(level))


def dataset(*tables: pl.DataFrame, sets: tuple[str, ...] = (FOR_MODELS,)) -> Dataset:
    """All levels together, with a group for each material."""
    rows = polyscout.identify(pl.concat(tables)).drop_nulls("material_id")
    materials = [stored_material(text) for text in rows["canonical_smiles"]]
    chosen = tuple(SETS[name] for name in sets)
    x = np.hstack([each.of_materials(materials).values for each in chosen])
    groups = rows["material_id"].rank("dense").to_numpy().astype(np.int64)
    return Dataset(rows, chosen, column_names(chosen), x, rows["value"].to_numpy(), groups)


def part(data: Dataset, mask: np.ndarray) -> Dataset:
    return data.take(np.flatnonzero(mask))


def figures(fitted, calibration, test: Dataset) -> dict[str, float]:
    found = fitted.estimate(test.x)
    misses = np.abs(found.value - test.y)
    errors = {"MAE": misses.mean(), "RMSE": np.mean(misses**2) ** 0.5}
    if calibration is None:
        return errors
    half, inside = calibration.half_widths(found), calibration.in_domain(found)
    return errors | {"covered": np.mean(misses <= half), "half": half.mean(), "in": inside.mean()}


def show(title: str, results: list[dict[str, float]]) -> None:
    means = pl.DataFrame(results).mean().row(0, named=True)
    print(f"{title:44}", *(f"{key} {value:<7.3g}" for key, value in means.items()), flush=True)


def over_simulation(name: str, own: Dataset, lower: Dataset, test: Dataset | None = None) -> None:
    """Without a `test`, it is the measured rows that were not drawn."""
    anchor = examined(RECIPE, replace(own.take(np.arange(8)), lower=lower)).anchor
    whole = anchor.whole
    show(f"{name}, simulation alone", [figures(whole.fitted, whole.calibration, test or own)])
    for size in SIZES:
        corrected, paired = [], []
        for seed in SEEDS:
            order = np.random.default_rng(seed).permutation(len(own.y))
            drawn, rest = own.take(order[:size]), test or own.take(order[size:])
            fitted = fit_recipe(RECIPE, replace(drawn, anchor=anchor))[0]
            corrected.append(figures(fitted, anchor.calibration, rest))
            if size == 20 and seed in SLOW_SEEDS:
                cokriged = figures(fit_recipe(RECIPE, replace(drawn, lower=lower))[0], None, rest)
                paired.append({"corrected": corrected[-1]["RMSE"], "co-kriged": cokriged["RMSE"]})
        show(f"{name}, {size} rows", corrected)
        if paired:
            show("  RMSE on the first draws", paired)


def two_levels(name: str, measured: pl.DataFrame, simulated: pl.DataFrame) -> None:
    data = dataset(measured, simulated)
    is_own = (data.rows["fidelity"] == "experiment").to_numpy()
    over_simulation(name, part(data, is_own), part(data, ~is_own))


def density() -> None:
    measured = public("polyarena", "density", "experiment")
    two_levels("Density", measured, public("pi1070", "density", "radonpy"))


def tg() -> None:
    measured = public("bicerano", "glass_transition", "experiment")
    two_levels("Tg", measured, public("simulated-tg", "glass_transition", "choi2024"))


def freesolv() -> None:
    """A third of the molecules are the test, and unknown at both levels."""
    table = pl.read_csv(SHARED / "data/multifidelity/freesolv.csv")
    levels = {"expt": "experiment", "calc": "gaff"}
    data = dataset(
        *(table.select("smiles", value=key, fidelity=pl.lit(name)) for key, name in levels.items()),
        sets=(FOR_MODELS, "polarity"),
    )
    is_own, held = (data.rows["fidelity"] == "experiment").to_numpy(), data.groups % 3 == 0
    masks = (is_own & ~held, ~is_own & ~held, is_own & held)
    over_simulation("FreeSolv", *(part(data, mask) for mask in masks))


def family() -> None:
    """The public levels lack one class, which stands for a chemist's own polymers, and a third of
    the other materials. The handbook's values of both are the tests."""
    sources = {"bicerano": "bicerano", "openpoly": "openpoly", "simulated-tg": "choi2024"}
    data = dataset(*(public(key, "glass_transition", level) for key, level in sources.items()))
    classes = np.array(classes_of(data.rows["canonical_smiles"].to_list()))
    in_handbook, held = (data.rows["fidelity"] == "bicerano").to_numpy(), data.groups % 3 == 0
    for name in ("Polystyrenes", "Polyacrylics", "Polyethers"):
        is_own = classes == name
        own, others = part(data, is_own & in_handbook), part(data, ~is_own & held & in_handbook)
        own = replace(own, rows=own.rows.with_columns(fidelity=pl.lit("experiment")))
        few = replace(own.take(np.arange(8)), lower=part(data, ~is_own & ~held))
        anchor = examined(RECIPE, few).anchor
        for label, test in (("family", own), ("others", others)):
            found = figures(anchor.whole.fitted, anchor.whole.calibration, test)
            show(f"{name}, public alone: {label}", [found])
        for size in (size for size in (3, 5, 20, 35) if size < len(own.y)):
            results = {}
            for seed in SEEDS[:10]:
                order = np.random.default_rng(seed).permutation(len(own.y))
                drawn, rest = own.take(order[:size]), own.take(order[size:])
                models = {"both": (replace(drawn, anchor=anchor), anchor.calibration)}
                models |= {"own alone": (drawn, None)} if size >= 20 else {}
                for kind, (rows, calibration) in models.items():
                    fitted = fit_recipe(RECIPE, rows)[0]
                    for label, test in (("family", rest), ("others", others)):
                        found = figures(fitted, calibration, test)
                        results.setdefault(f"{kind}: {label}", []).append(found)
            for label, found in results.items():
                show(f"{name}, {size} rows, {label}", found)


if __name__ == "__main__":
    for each in (density, tg, freesolv, family):
        if each.__name__ in sys.argv[1:] or not sys.argv[1:]:
            each()
