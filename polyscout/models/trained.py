"""A trained model: what it is, how it is kept, and how it turns table rows into predictions."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from numpy.typing import NDArray

from polyscout.chem.identity import read_structures
from polyscout.data.columns import Wanted, structure_column
from polyscout.data.measurements import row_ids
from polyscout.data.numbers import read_features
from polyscout.data.properties import Property
from polyscout.data.table import ERROR, Source, Table, open_table
from polyscout.descriptors.mol2vec import Embedding
from polyscout.descriptors.sets import DescriptorSet, descriptor_set, side_by_side
from polyscout.errors import PolyscoutError
from polyscout.models.blend import Blend
from polyscout.models.calibration import Calibration
from polyscout.models.evaluation import Scores
from polyscout.models.recipe import Recipe
from polyscout.settings import Settings

if TYPE_CHECKING:
    from polyscout.models.pipeline import PipelineModel

PREDICTION_COLUMNS = ("prediction", "lower", "upper", "in_domain")
_INFO, _ARRAYS, _PIPELINE, _EMBEDDING = "model.json", "model.npz", "model.skops", "mol2vec.npz"
_BLOCK_ROWS = 1024


class ModelInfo(Settings):
    prop: Property
    fidelity: str
    recipe: Recipe
    descriptor_keys: tuple[str, ...]
    data_hash: str
    measurements: int
    materials: int
    groups: int
    optimistic: bool  # The validation divided a group between training and testing.
    scores: Scores
    baseline: Scores
    calibration: Calibration
    versions: dict[str, str]


@dataclass(frozen=True)
class Model:
    info: ModelInfo
    fitted: "Blend | PipelineModel"
    sets: tuple[DescriptorSet, ...]

    def save(self, folder: Path) -> None:
        (folder / _INFO).write_text(self.info.model_dump_json(indent=2), encoding="utf-8")
        self.fitted.save(folder / (_ARRAYS if isinstance(self.fitted, Blend) else _PIPELINE))
        for each in self.sets:
            if each.embedding:
                each.embedding.save(folder / _EMBEDDING)

    def wanted(self, smiles_column: str | None = None) -> list[Wanted]:
        """The columns that a table of candidates must have."""
        return [(name,) for name in self.info.prop.features] or [structure_column(smiles_column)]

    def open_candidates(
        self, source: Source, smiles_column: str | None = None, sheet: str | None = None
    ) -> Table:
        prop = self.info.prop
        if prop.features and isinstance(source, list | tuple):
            raise PolyscoutError(
                f"The model of {prop.name} takes no SMILES. "
                f"Give a table with the columns {', '.join(prop.features)}."
            )
        return open_table(source, self.wanted(smiles_column), sheet)

    def predict_matrix(self, x: NDArray[Any]) -> pl.DataFrame:
        estimate, calibration = self.fitted.estimate(x), self.info.calibration
        half, restore = calibration.half_widths(estimate), self.info.prop.from_scale
        values = (restore(estimate.value + sign * half) for sign in (0, -1, 1))
        result = pl.DataFrame([*values, calibration.in_domain(estimate)], PREDICTION_COLUMNS)
        if vote := self.info.recipe.vote:
            votes = (estimate.members > vote.thresholds).sum(axis=1)
            return result.with_columns(votes=votes, passes=votes >= vote.needed)
        return result

    def predict_rows(
        self, rows: pl.DataFrame, columns: list[str], separator: str | None = None
    ) -> pl.DataFrame:
        """`material_id`, `PREDICTION_COLUMNS` and `ERROR` for each row of a chunk."""
        results = []
        for block in rows.iter_slices(_BLOCK_ROWS):
            ids, x, errors = self._inputs(block, columns, separator)
            errors = block[ERROR].fill_null(errors).alias(ERROR)
            result = self.predict_matrix(x).insert_column(0, ids)
            results.append(result.select(pl.when(errors.is_null()).then(pl.all()), errors))
        return pl.concat(results)

    def _inputs(
        self, rows: pl.DataFrame, columns: list[str], separator: str | None
    ) -> tuple[pl.Series, NDArray[Any], pl.Series]:
        if features := self.info.prop.features:
            values, errors = read_features(rows, columns, separator, allow_empty=False)
            return row_ids(features, values), values.to_numpy(order="c"), errors
        structures, reasons = read_structures(rows[columns[0]].cast(pl.String))
        present = [structure for structure in structures if structure]
        x, reasons = side_by_side([each.describe(present) for each in self.sets], reasons)
        ids = pl.Series("material_id", [s and s.material_id for s in structures], pl.String)
        return ids, x, pl.Series(reasons, dtype=pl.String)


def read_info(folder: Path) -> ModelInfo:
    return ModelInfo.model_validate_json((folder / _INFO).read_bytes())


@lru_cache(maxsize=4)
def load_model(folder: Path) -> Model:
    """A model's folder never changes, so each process reads it once."""
    info = read_info(folder)
    sets = tuple(
        replace(each, embedding=Embedding.load(folder / _EMBEDDING))
        if each.name == "mol2vec"
        else each
        for each in map(descriptor_set, () if info.prop.features else info.recipe.descriptors)
    )
    if info.descriptor_keys != tuple(each.key for each in sets):
        raise PolyscoutError(
            f"The model of {info.prop.name} was trained on descriptors that have since changed. "
            f"Run: polyscout train {info.prop.name}"
        )
    if info.recipe.is_plain_blend:
        return Model(info, Blend.load(folder / _ARRAYS), sets)
    from polyscout.models.pipeline import PipelineModel

    return Model(info, PipelineModel.load(folder / _PIPELINE), sets)


@dataclass(frozen=True)
class Predictor:
    """A saved model bound to a table's columns. It is small enough to send to a worker."""

    folder: Path
    columns: list[str]
    separator: str | None

    @classmethod
    def for_table(cls, folder: Path, table: Table, smiles_column: str | None) -> "Predictor":
        columns = [table.column(wanted) for wanted in load_model(folder).wanted(smiles_column)]
        return cls(folder, columns, table.separator)

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        return load_model(self.folder).predict_rows(rows, self.columns, self.separator)
