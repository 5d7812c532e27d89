"""How a workspace's properties and models are shown."""

import polars as pl

from polyscout.api.sharing import packed_file
from polyscout.data.shown import Shown, showing
from polyscout.models.packed import open_packed
from polyscout.models.trained import read_info
from polyscout.store.models import champion, model_folder
from polyscout.store.properties import require
from polyscout.store.workspace import Location, Workspace


def shown_property(name: str, unit: str | None = None, *, workspace: Location = None) -> Shown:
    return showing(require(Workspace.open(workspace), name, withdrawn=True), unit)


def shown_model(name: str, unit: str | None = None, *, workspace: Location = None) -> Shown:
    """Of a property's model in use, or of a packed file."""
    path = packed_file(name, workspace)
    folder = open_packed(path).folder if path else champion(Workspace.open(workspace), name)
    return read_info(folder).shown(unit)


def with_model_facts(workspace: Workspace, models: pl.DataFrame) -> pl.DataFrame:
    """Each row of `model_id` gets the `basis` of its `fidelity`, and the `unit` of its `rmse`."""
    shown = [read_info(model_folder(workspace, each)).shown() for each in models["model_id"]]
    errors = [each.scaled_spread(rmse) for each, rmse in zip(shown, models["rmse"], strict=True)]
    units = pl.Series("unit", [each.scale_unit or None for each in shown], pl.String)
    models = models.with_columns(rmse=pl.Series(errors, dtype=pl.Float64))
    bases = pl.Series("basis", [each.basis for each in shown], pl.String)
    models = models.insert_column(models.get_column_index("fidelity") + 1, bases)
    return models.insert_column(models.get_column_index("rmse") + 1, units)
