"""A recipe: all the choices that turn measurements into a model."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from polyscout.data.properties import Property
from polyscout.data.quantities import Limit, Quantity
from polyscout.data.yaml_files import read_yaml
from polyscout.descriptors.sets import FOR_MODELS, PERIODIC_FIRST, SETS
from polyscout.errors import PolyscoutError
from polyscout.selection.stages import Stage
from polyscout.settings import Settings, validated

ModelKind = Literal[
    "blend",
    "forest",
    "xgboost",
    "mlp",
    "tree",
    "kernel-ridge",
    "gp",
    "knn",
    "ecm",
    "megnet",
    "dmpnn",
    "formula",
]
Family = Literal["blend", "pipeline", "network", "formula"]
Scaling = Literal["standard", "minmax", "none"]
Scheme = Literal["grouped", "class", "cluster", "split", "shuffled"]
type RecipeSource = Recipe | dict[str, Any] | str | PathLike[str]

_BUILT_IN = Path(__file__).with_name("recipes")
_FAMILIES: dict[str, Family] = {"megnet": "network", "dmpnn": "network", "formula": "formula"}
_SELECTORS = ("variance", "correlation", "vote", "sequential", "pca", "ftest", "dtuv")


class Range(Settings):
    """Whole numbers if both ends are."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.low < self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 on a log scale")
        return self


class Learner(Settings):
    kind: ModelKind
    params: dict[str, Any] = Field(default_factory=dict)
    search: dict[str, Range | list[Any]] | None = None  # For tuning; each kind has a default.


class Tuning(Settings):
    method: Literal["grid", "bayes"]
    trials: int = Field(default=30, ge=1, le=10_000)
    random_trials: int = Field(default=10, ge=1)
    folds: int = Field(default=3, ge=2)


class PassVote(Settings):
    """A candidate passes if `needed` of the models predict more than their thresholds."""

    thresholds: tuple[float, ...]  # On the modelled scale, in the order of the models.
    needed: int = Field(default=2, ge=1)


class Validation(Settings):
    scheme: Scheme = "grouped"
    column: str | None = None  # For `class` and `split`; by default `polymer_class` and `split`.
    folds: int = Field(default=5, ge=2, le=100)
    seed: int = Field(default=0, ge=0, lt=2**31)


class Recipe(Settings):
    name: str = Field(default="default", min_length=1, max_length=100)
    # Unless a property has its own.
    descriptors: tuple[str, ...] = Field(default=(FOR_MODELS,), min_length=1)
    mol2vec_library: str | None = None
    above: Quantity | None = None  # Only measurements between these are used.
    below: Quantity | None = None
    scale: Literal["auto", "linear", "log"] = "auto"  # Of the property, as the model fits it.
    keep_suspects: bool = False  # Learn from the values that look like typos too.
    selection: tuple[Stage, ...] = ()
    scaling: Scaling = "standard"
    column_scaling: dict[str, Scaling] = Field(default_factory=dict)
    models: tuple[Learner, ...] = Field(default=(Learner(kind="blend"),), min_length=1)  # Averaged.
    tuning: Tuning | None = None
    vote: PassVote | None = None
    single_fidelity: bool = False  # Leave the other levels aside, even if the model can use them.
    borrow: bool = True  # Learn from the workspace's models of other properties, if the model can.
    validation: Validation = Validation()

    @field_validator("descriptors", "selection", "models", mode="before")
    @classmethod
    def _short_forms(cls, value: Any, info: Any) -> Any:
        """One item may stand for a list, and a name for a stage or model with its defaults."""
        key = {"selection": "method", "models": "kind"}.get(info.field_name)
        items = value if isinstance(value, list | tuple) else [value]
        return [{key: item} if key and isinstance(item, str) else item for item in items]

    @field_validator("descriptors")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [name for name in names if name not in SETS]:
            raise ValueError(f"no set {unknown[0]!r}; choose from {', '.join(SETS)}")
        return tuple(dict.fromkeys(names))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.vote and not self.vote.needed <= len(self.vote.thresholds) == len(self.models):
            raise ValueError(
                "vote.thresholds needs one value for each model, and at least vote.needed"
            )
        if any(stage.method == "pca" for stage in self.selection[:-1]):
            raise ValueError("selection: pca must be the last stage")
        if not self.tuning and any(learner.search for learner in self.models):
            raise ValueError("models.search needs a tuning method")
        alone = [each.kind for each in self.models if each.kind in (*_FAMILIES, "ecm")]
        if alone and (len(self.models) > 1 or self.tuning or (self.selection and alone != ["ecm"])):
            raise ValueError(
                f"{alone[0]} cannot be combined with other models, selection or tuning"
            )
        return self

    @property
    def value_range(self) -> Limit:
        return Limit(min=self.above, max=self.below)

    def check_units(self, prop: Property, line: str = "{key}: {value}") -> None:
        """For a recipe that a user has just given. `line` is how they wrote a limit."""
        keys = {"min": "above", "max": "below"}
        self.value_range.check(prop, lambda end, value: line.format(key=keys[end], value=value))

    @property
    def family(self) -> Family:
        if self.models == (Learner(kind="blend"),) and not self.selection and not self.vote:
            return "blend"
        return _FAMILIES.get(self.models[0].kind, "pipeline")

    @property
    def drops_suspects(self) -> bool:
        return self.family == "blend" and not self.keep_suspects

    @property
    def uses_levels(self) -> bool:
        able = self.family == "blend" or self.models[0].kind in ("ecm", "megnet")
        return able and not self.single_fidelity

    @property
    def can_anchor(self) -> bool:
        """Whether it can predict a small level by correcting its model of a larger one."""
        is_at_random = self.validation.scheme in ("grouped", "shuffled")
        return self.family == "blend" and self.uses_levels and is_at_random

    @property
    def borrows(self) -> bool:
        return self.borrow and self.family == "blend" and self.descriptors[0] in PERIODIC_FIRST


def load_recipe(source: RecipeSource) -> Recipe:
    """A YAML file, a built-in name, or names joined by `+`, as in `morgan+vote+forest`."""
    if isinstance(source, Recipe):
        return source
    if isinstance(source, dict):
        return validated(Recipe, {"name": "custom"} | source, "The recipe")
    name, built_in = str(source), {path.stem: path for path in sorted(_BUILT_IN.glob("*.yaml"))}
    path = built_in.get(name.lower(), Path(name).expanduser())
    if name.lower() == "default":
        return Recipe()
    parts = name.lower().split("+")
    choices = {"descriptors": tuple(SETS), "selection": _SELECTORS, "models": get_args(ModelKind)}
    values = {
        key: found for key, known in choices.items() if (found := [p for p in parts if p in known])
    }
    if name.lower() not in built_in and sum(map(len, values.values())) == len(parts):
        return validated(Recipe, {"name": name, **values}, "The recipe")
    if not path.is_file():
        names = ", ".join(name for known in choices.values() for name in known)
        raise PolyscoutError(
            f"There is no recipe {name!r}. Give a YAML file, one of default, {', '.join(built_in)}, "
            f"or join these with +: {names}."
        )
    return _from_file(path)


def _from_file(path: Path) -> Recipe:
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise PolyscoutError(f"{path.name} must hold keys and values, such as 'models: forest'.")
    if isinstance(library := values.get("mol2vec_library"), str):
        values["mol2vec_library"] = str(path.resolve().parent / Path(library).expanduser())
    return validated(Recipe, {"name": path.stem} | values, f"The recipe {path.name}")
