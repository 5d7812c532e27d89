"""A recipe's selection stages: their settings, and fitting them one after the other."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from pydantic import Field, NonNegativeFloat, PositiveInt

from polyscout.settings import Settings

if TYPE_CHECKING:
    from sklearn.base import TransformerMixin

Share = Annotated[float, Field(gt=0, lt=1)]


class Variance(Settings):
    method: Literal["variance"] = "variance"
    threshold: NonNegativeFloat = 0.0


class Correlation(Settings):
    method: Literal["correlation"] = "correlation"
    redundancy: Share = 0.9
    count: PositiveInt = 200


class Vote(Settings):
    method: Literal["vote"] = "vote"
    p_value: Share = 0.05
    dcor_threshold: Share | None = None
    mic_threshold: Share | None = None
    votes: int = Field(default=4, ge=1, le=4)


class Sequential(Settings):
    method: Literal["sequential"] = "sequential"
    runs: int = Field(default=100, ge=1, le=10_000)
    frequency: Share = 0.34
    candidates: PositiveInt = 80


class Components(Settings):
    method: Literal["pca"] = "pca"
    variance: Share = 0.95


class Ranked(Settings):
    method: Literal["tree", "ftest", "dtuv"]
    count: PositiveInt | None = None


Stage = Annotated[
    Variance | Correlation | Vote | Sequential | Components | Ranked, Field(discriminator="method")
]


def transformer(stage: Stage, seed: int, score_all: bool) -> "TransformerMixin":
    """Imported here, so that reading a recipe does not cost scikit-learn's start-up."""
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from polyscout.selection.filters import (
        CorrelationFilter,
        RankFilter,
        VarianceFilter,
        VoteFilter,
    )
    from polyscout.selection.sequential import SequentialSelector

    options = stage.model_dump(exclude={"method"})
    match stage:
        case Variance():
            return VarianceFilter(**options)
        case Correlation():
            return CorrelationFilter(**options)
        case Vote():
            return VoteFilter(**options, score_all=score_all, random_state=seed)
        case Sequential():
            return SequentialSelector(**options, random_state=seed)
        case Components():
            return make_pipeline(StandardScaler(), PCA(stage.variance, svd_solver="full"))
    return RankFilter(stage.method, stage.count, seed)


class FittedStage(NamedTuple):
    method: str
    transformer: Any
    offered: tuple[str, ...]
    survivors: tuple[str, ...]
    x: Any  # The survivors' values.


def fit_stages(
    stages: Sequence[Stage],
    x: Any,
    y: Any,
    groups: Any,
    names: Sequence[str],
    seed: int,
    score_all: bool = False,
) -> list[FittedStage]:
    """`x` has no missing values."""
    fitted = []
    for stage in stages:
        step, offered = transformer(stage, seed, score_all), tuple(names)
        x = step.fit_transform(
            x, y, **({} if isinstance(stage, Components) else {"groups": groups})
        )
        names = tuple(step.get_feature_names_out(offered))
        fitted.append(FittedStage(stage.method, step, offered, names, x))
    return fitted
