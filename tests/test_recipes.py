import json
import os
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
import pytest
from sklearn.gaussian_process.kernels import Matern
from support import ROOT, toy_table

import polyscout
from polyscout import PolyscoutError
from polyscout.descriptors import sets
from polyscout.models.dataset import Dataset
from polyscout.models.fitting import fit_recipe
from polyscout.models.learners import make_regressor
from polyscout.models.pipeline import ColumnScaler, PipelineModel
from polyscout.models.recipe import Learner, ModelKind, Validation, load_recipe
from polyscout.models.validation import make_folds
from polyscout.store.tracking import Tracker


def dataset(x, y, groups=None, cells=None):
    rows = pl.DataFrame({"cells": [json.dumps(cell) for cell in cells or [{}] * len(y)]})
    names = tuple(f"d{column}" for column in range(x.shape[1]))
    return Dataset(rows, (), names, x, y, np.arange(len(y)) if groups is None else groups)


def smooth(rows=60):
    x = np.random.default_rng(0).uniform(-1, 1, (rows, 3))
    return dataset(x * [1, 1e6, 1e-9], 500 + 40 * (x[:, 0] ** 2 + x[:, 1]))


def children(workspace, run_id):
    client = Tracker(workspace).client
    experiment = client.get_run(run_id).info.experiment_id
    return client.search_runs([experiment], f"tags.mlflow.parentRunId = '{run_id}'")


@pytest.mark.parametrize(
    "kind", [k for k in get_args(ModelKind) if load_recipe(k).family in ("blend", "pipeline")]
)
def test_each_model_memorises_a_small_set_and_reloads(tmp_path, kind):
    params = {"mlp": {"alpha": 1e-4, "max_iter": 500}, "kernel-ridge": {"alpha": 1e-4}}.get(
        kind, {}
    )
    data = smooth()
    recipe = load_recipe({"selection": "variance", "models": {"kind": kind, "params": params}})
    fit_recipe(recipe, data)[0].save(tmp_path)
    predicted = PipelineModel.load(tmp_path).estimate(data.x).value
    assert np.sqrt(np.mean((predicted - data.y) ** 2)) < 0.25 * data.y.std()


def test_a_saved_model_that_holds_other_code_is_refused(tmp_path):
    import skops.io

    model = fit_recipe(load_recipe("knn"), smooth())[0]
    model.regressors = [os.getcwd]
    skops.io.dump(model, tmp_path / "model.skops")
    with pytest.raises(PolyscoutError, match="getcwd"):
        PipelineModel.load(tmp_path)


@pytest.mark.parametrize(
    "stage", ["variance", "vote", "sequential", "pca", "tree", "ftest", "dtuv"]
)
@pytest.mark.slow
def test_shuffled_labels_cannot_be_learned(stage):
    """With 200 columns for 90 rows, selecting before the split would give a clearly positive R²."""
    rng = np.random.default_rng(0)
    data = dataset(rng.normal(size=(90, 200)), rng.normal(size=90))
    selection = {"method": stage} | ({"runs": 20} if stage == "sequential" else {})
    recipe = load_recipe(
        {"selection": selection, "models": {"kind": "kernel-ridge", "params": {"alpha": 5}}}
    )
    folds, predicted = make_folds(data, Validation(folds=3)), np.empty(90)
    for fold in range(folds.count):
        test = folds.of_row == fold
        predicted[test] = (
            fit_recipe(recipe, data.take(folds.training(fold)))[0].estimate(data.x[test]).value
        )
    assert -0.35 < 1 - np.mean((predicted - data.y) ** 2) / data.y.var() < 0.05


@pytest.mark.parametrize(("method", "count"), [("grid", 4), ("bayes", 12)])
def test_tuning_finds_the_better_setting(method, count):
    learner = {"kind": "knn", "search": {"n_neighbors": {"low": 2, "high": 38}}}
    model, trials = fit_recipe(
        load_recipe({"models": learner, "tuning": {"method": method, "trials": 12}}), smooth()
    )
    assert len(trials) == count
    assert (
        model.regressors[0].n_neighbors
        == min(trials, key=lambda t: t.mse).params["n_neighbors"]
        < 12
    )


def test_each_column_has_its_own_scaling():
    scaled = ColumnScaler(["standard", "minmax", "none"]).fit_transform([[1, 10, 5], [3, 30, 7]])
    assert scaled.tolist() == [[-1, 0, 5], [1, 1, 7]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modells: forest", "modells: no such key"),
        ("models: forrest", "models.0.kind"),
        ("descriptors: [mordrid]", "descriptors: .*mordrid"),
        ("selection: [{method: vote, p_value: 3}]", "selection.0.vote.p_value"),
        ("validation: {folds: 1}", "validation.folds"),
        ("vote: {thresholds: [1, 2]}", "vote.thresholds"),
        ("models: [forest", "not valid YAML"),
        ("models: forest\nmodels: tree", "duplicate key"),
        ("models: {kind: forest, params: {trees: 3}}", "no parameter 'trees'"),
        ("models: {kind: tree, params: {max_depth: -3}}", "max_depth"),
    ],
)
def test_errors_name_the_key(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(PolyscoutError, match=message):
        fit_recipe(load_recipe(tmp_path / "mine.yaml"), smooth())


def test_validation_schemes():
    spellings = ["Ester", " ester'", "AMIDE", "amide ", "Ether", '"ether"']
    cells = [
        {"Polymer class": spellings[i % 6], "split": "Test" if i < 10 else "train"}
        for i in range(60)
    ]
    data = dataset(smooth().x, smooth().y, np.arange(60) // 2, cells)
    folds = {
        name: make_folds(data, Validation(scheme=name))
        for name in ("class", "cluster", "split", "shuffled")
    }
    assert folds["class"].count == 3
    assert (folds["class"].of_row.reshape(-1, 6) == folds["class"].of_row[:6]).all()
    assert np.flatnonzero(folds["split"].scored).tolist() == list(range(10))
    assert min(folds["split"].training(fold).min() for fold in range(folds["split"].count)) == 10
    assert [name for name, each in folds.items() if each.optimistic] == ["shuffled"]


def two_levels(cells, lower_cells):
    """60 materials in three distant clouds, and 60 others from the same clouds at a lower level."""
    cloud = np.arange(120) % 3
    x = 10.0 * np.eye(3)[cloud].repeat(4, axis=1) + np.random.default_rng(0).random((120, 12))
    lower = dataset(x[60:], cloud[60:], np.arange(60, 120), lower_cells)
    return replace(dataset(x[:60], cloud[:60], cells=cells), lower=lower)


def test_a_held_out_class_is_held_out_at_every_level():
    cells = [{"polymer_class": "abc"[row % 3]} for row in range(60)]
    data = two_levels(cells, [*cells[:54], *[{"polymer_class": "d"}] * 3, {}, {}, {}])
    # The other recipes of a comparison share the folds of one that may use a single level.
    folds = make_folds(replace(data, lower=None), Validation(scheme="class"))
    for fold in range(3):
        (held,) = set(data.y[folds.of_row == fold])
        others = [60 + row for row in range(54) if row % 3 != held]
        assert folds.training_set(data, fold).lower.groups.tolist() == [*others, 114, 115, 116]


def test_a_held_out_cluster_is_held_out_at_every_level():
    data = two_levels(None, None)
    twins = replace(data, lower=replace(data.lower, x=data.x))
    folds = make_folds(twins, Validation(scheme="cluster"))
    for fold in range(folds.count):
        training = folds.training_set(twins, fold)
        assert (training.lower.groups - 60).tolist() == training.groups.tolist()


def test_the_test_rows_of_other_levels_train_nothing():
    cells = [{"split": "test" if row < 10 else "train"} for row in range(60)]
    data = two_levels(cells, [*cells[:50], *[{}] * 10])
    folds = make_folds(data, Validation(scheme="split"))
    for fold in range(folds.count):
        assert folds.training_set(data, fold).lower.groups.tolist() == list(range(70, 120))


def test_a_gp_keeps_the_kernel_that_it_is_given():
    def kernel(wanted):
        return make_regressor(Learner(kind="gp", params={"kernel": wanted}), (9, 4), 0).kernel

    assert kernel(Matern(3, nu=0.5)) == Matern(3, nu=0.5)
    assert kernel("Matern").k1.k2 == Matern(2)
    with pytest.raises(PolyscoutError, match="rbf, matern"):
        kernel("smooth")


@pytest.mark.parametrize("name", ["matern", "rational-quadratic", "linear"])
def test_a_gp_with_another_kernel_reloads(tmp_path, name):
    data, recipe = smooth(), load_recipe({"models": {"kind": "gp", "params": {"kernel": name}}})
    fit_recipe(recipe, data)[0].save(tmp_path)
    predicted = PipelineModel.load(tmp_path).estimate(data.x).value
    error = np.sqrt(np.mean((predicted - data.y) ** 2)) / data.y.std()
    assert (error < 0.1) == (name != "linear")  # The law is a parabola.


def test_another_rdkit_changes_the_keys_of_the_sets_that_it_computes(monkeypatch):
    before = {name: each.key for name, each in sets.SETS.items()}
    monkeypatch.setattr(sets, "version", lambda name: "1.0" if name == "rdkit" else version(name))
    same = [name for name, each in sets.SETS.items() if each.key == before[name]]
    assert same == ["periodic", "extended", "mol2vec"]


def test_a_whole_recipe_trains_votes_and_screens(workspace, tmp_path):
    pytest.importorskip("gensim")
    table = toy_table(60)
    polyscout.ingest(table, "stiffness")
    (tmp_path / "mine.yaml").write_text(
        "descriptors: [maccs, mol2vec]\nselection: [variance, ftest]\ntuning: {method: bayes, trials: 2}\n"
        "models: [tree, kernel-ridge, knn]\nvote: {thresholds: [5, 5, 5]}\nvalidation: {folds: 3}\n"
    )
    report = polyscout.train("stiffness", recipe=tmp_path / "mine.yaml")
    assert report.info.scores.r2 > 0.6
    assert len(children(workspace, report.mlflow_run_id)) == 6
    hits = polyscout.screen("stiffness", table, passing=True).hits
    assert 5 < len(hits) < 40
    assert hits["votes"].min() >= 2
    assert hits["stiffness"].min() > 4
    assert polyscout.predict("stiffness", ["*C(", "*CC*"])["passes"].to_list() == [None, False]


def test_compare_pairs_recipes_on_the_same_folds(workspace):
    polyscout.ingest(toy_table(60), "stiffness")
    poor = {"name": "poor", "models": {"kind": "tree", "params": {"max_depth": 1}}}
    report = polyscout.compare("stiffness", [poor, "default", "morgan-counts+knn"])
    assert report.table["recipe"][0] == "default"
    assert report.table.filter(recipe="poor")["worse_than_best"].item()
    assert (
        report.table["rmse"].is_between(report.table["rmse_low"], report.table["rmse_high"]).all()
    )
    assert len({tuple(rows["fold"]) for rows in report.out_of_fold.values()}) == 1
    runs = children(workspace, report.mlflow_run_id)
    assert len(runs) == 3
    assert len({tuple(sorted(run.data.metrics)) for run in runs}) == 1
    assert polyscout.status().models.is_empty()


@pytest.mark.slow
def test_interfacial_resistance_from_end_to_end(workspace, shared):
    polyscout.fetch("itr", mirror=shared / "mirror")
    assert polyscout.select("itr", "dtuv").table.filter(descriptor="fmelt")["selected"].item()
    assert polyscout.train("itr").info.scores.rmse < 19
    materials = polyscout.fetch("itr-materials", mirror=shared / "mirror").table.head(40)
    pairs = polyscout.pairs(materials)
    gold = pairs.filter(film="Au", substrate="Si").row(0, named=True)
    assert (gold["fmelt"], gold["sdensity"], gold["fmass"]) == pytest.approx(
        (1337, 2.33, 197), rel=0.01
    )
    assert set(polyscout.screen("itr", pairs, top=5).hits["film"]) & {"Bi", "Pb"}


@pytest.mark.slow
def test_the_published_pipeline_runs(workspace):
    polyscout.ingest(toy_table(30), "stiffness")
    assert polyscout.train("stiffness", recipe="huang2023").info.scores.r2 > 0.5
    assert "Si" in polyscout.predict("stiffness", ["*CCO*", "*O[Si](C)(C)*"])["error"][1]


@pytest.mark.slow
def test_mlproject_entry_point(workspace, tmp_path):
    polyscout.ingest(toy_table(25), "stiffness")
    scripts = Path(sys.executable).parent
    command = [scripts / "mlflow", "run", ROOT / "mlflow", "--env-manager", "local", "-e", "train"]
    command += [
        f"-P{pair}" for pair in (f"workspace={workspace.root}", "property=stiffness", "recipe=knn")
    ]
    subprocess.run(
        command,
        cwd=tmp_path,
        check=True,
        env=os.environ | {"PATH": f"{scripts}:{os.environ['PATH']}"},
    )
    assert polyscout.status().models["recipe"].to_list() == ["knn"]
