"""What the workspace's models have to lend to a model of another property."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import polars as pl

from polyscout import progress
from polyscout.chem.material import kinds_by_id
from polyscout.data.output import replacing
from polyscout.descriptors.sets import DescriptorSet
from polyscout.models.borrowing.lender import Loan
from polyscout.models.borrowing.offers import (
    LEAST_MATERIALS,
    MOST_MATERIALS,
    REVISION,
    Offer,
    Taught,
    teach,
)
from polyscout.models.borrowing.process import Columns, Reading
from polyscout.models.dataset import Dataset, has_logarithms
from polyscout.models.kinds import learned_kinds
from polyscout.models.mixing.arrays import load_record, save_record
from polyscout.models.trained import read_info
from polyscout.models.training_set import TrainingSet, training_rows
from polyscout.settings import digest
from polyscout.store.features import cached_features
from polyscout.store.models import model_folder
from polyscout.store.sql import select
from polyscout.store.stale import lost_rows
from polyscout.store.workspace import Workspace


def find_offers(
    workspace: Workspace, data: Dataset, model_ids: Sequence[str] | None = None
) -> tuple[Offer, ...]:
    """One for each level that the models learned from; by default, those in use for other properties.

    A lender knows the model's own rows that still stand, and nothing that this model has borrowed.
    So no chain of loans leads back to the values of `data`.
    """
    kinds = learned_kinds(data.rows["material_id"])
    if not data.sets or len(kinds) != 1:
        return ()
    sql = "SELECT model_id FROM champions WHERE property != ? ORDER BY property"
    if model_ids is None:
        model_ids = select(workspace, sql, data.prop.name).to_series().to_list()
    offers = list[Offer]()
    for done, model_id in enumerate(model_ids, start=1):
        offers += _offers(workspace, model_folder(workspace, model_id), data.sets[0], *kinds)
        progress.report("Reading the other models", done, len(model_ids))
    return tuple(offers)


def _offers(
    workspace: Workspace, folder: Path, descriptors: DescriptorSet, kind: str
) -> Iterator[Offer]:
    info = read_info(folder)
    if info.prop.features or info.encoding.is_used:
        return
    rows = training_rows(folder).join(
        lost_rows(workspace, folder), "measurement_id", "anti", maintain_order="left"
    )
    rows = rows.filter(
        pl.col("bound").is_null(),
        pl.col("expected").is_null(),
        pl.Series(kinds_by_id(rows["material_id"]), dtype=pl.String) == kind,
    )
    for (level,), own in rows.group_by("fidelity", maintain_order=True):
        # Ids are digests, so the first are a fair sample.
        own = own.filter(pl.col("material_id").rank("dense") <= MOST_MATERIALS)
        prop = info.prop
        if prop.scale == "log2" and has_logarithms(own["value"].to_numpy()):
            own = own.filter(pl.col("value") > 0)
        else:
            prop = prop.model_copy(update={"scale": "linear"})
        if (count := own["material_id"].n_unique()) < LEAST_MATERIALS:
            continue
        read = partial(_read, workspace, folder, descriptors, own)
        key = digest(REVISION, descriptors.key, prop.scale, own["measurement_id"].to_list())
        path = workspace.folder("lenders") / f"{folder.name}-{key}.npz"
        if not (taught := _kept(path)):
            taught = teach(read(), prop.to_scale(own["value"].to_numpy()))
            _keep(workspace, taught, path)
        if taught.has_skill:
            yield Offer(Loan.of(prop, level, count, folder.name), taught, read, own)


def _read(
    workspace: Workspace, folder: Path, descriptors: DescriptorSet, rows: pl.DataFrame
) -> Reading:
    """From the descriptors that the model has kept, if it has them all."""
    if read_info(folder).descriptor_keys[0] == descriptors.key:
        training = TrainingSet.load(folder)
        places = {key: at for at, key in enumerate(training.rows["material_id"][training.index])}
        if places.keys() >= set(rows["material_id"]):
            x = training.x[[places[key] for key in rows["material_id"]]]
            return Columns.of(descriptors).read(x)
    return Columns.of(descriptors).read(cached_features(workspace, descriptors, rows).values)


def _kept(path: Path) -> Taught | None:
    try:
        taught: Taught = load_record(Taught, path)
    except (OSError, BadZipFile, EOFError, ValueError):  # It can be taught again.
        return None
    return taught


def _keep(workspace: Workspace, taught: Taught, path: Path) -> None:
    """Those of models that are out of use make room."""
    in_use = set(select(workspace, "SELECT model_id FROM champions").to_series())
    for other in path.parent.glob("[0-9a-f]*-*.npz"):
        if other.name.partition("-")[0] not in in_use:
            other.unlink(missing_ok=True)
    with replacing(path) as draft:
        save_record(taught, draft)
