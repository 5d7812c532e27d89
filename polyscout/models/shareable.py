"""A copy of a saved model that predicts the same, without its training rows."""

import shutil
from pathlib import Path

from polyscout.errors import PolyscoutError
from polyscout.models.kinds import learned_kinds
from polyscout.models.mixing.model import hide_values
from polyscout.models.recipe import Recipe
from polyscout.models.trained import INFO, ModelInfo, read_info
from polyscout.models.training_set import training_rows

# All that predicting reads. Rows are in Parquet files and in `training.npz`.
_NEEDED = (".npz", ".json", ".skops")
_UNPACKABLE = {
    "pipeline": "is saved as scikit-learn's and XGBoost's own objects, which only their present "
    "versions can open, and of which some hold the training rows",
    "network": "runs on JAX, whose rounding changes from one version to the next",
}


def check_packable(info: ModelInfo) -> None:
    if reason := _UNPACKABLE.get(info.recipe.family):
        raise PolyscoutError(
            f"The model of {info.prop.name} cannot be packed: the recipe {info.recipe.name} "
            f"{reason}. Train the default model, on any descriptors, or use a formula."
        )


def holding_rows(recipe: Recipe) -> list[str]:
    """Those of its models that keep the table that they were fitted to, and cannot do without it."""
    return [each.kind for each in recipe.models if each.kind in ("knn", "gp", "ecm")]


def copy_shareable(folder: Path, target: Path) -> ModelInfo:
    """Into the empty folder `target`."""
    for path in folder.iterdir():
        if path.suffix in _NEEDED and not path.name.startswith("training"):
            shutil.copyfile(path, target / path.name)
    hide_values(target)
    info = read_info(folder)
    kinds = info.kinds or tuple(sorted(learned_kinds(training_rows(folder)["material_id"])))
    changes = {"recipe": _without_files(info.recipe), "data_state": "", "kinds": kinds}
    info = info.model_copy(update=changes | {"level_basis": info.basis})
    (target / INFO).write_text(info.model_dump_json(indent=2), encoding="utf-8")
    return info


def _without_files(recipe: Recipe) -> Recipe:
    """A recipe may be named for its file, and may name a library's."""
    own = [*recipe.descriptors, *(each.kind for each in recipe.models)]
    name = recipe.name if recipe.name == "default" else "+".join(own)[:100]
    return recipe.model_copy(update={"name": name, "mol2vec_library": None})
