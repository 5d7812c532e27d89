"""A recipe: all the choices that turn measurements into a model."""

from typing import Literal

from pydantic import Field

from polyscout.descriptors.sets import DEFAULT
from polyscout.settings import Settings


class Validation(Settings):
    folds: int = Field(default=5, ge=2)
    seed: int = Field(default=0, ge=0, lt=2**31)


class Recipe(Settings):
    name: str = "default"
    descriptors: tuple[str, ...] = (DEFAULT,)  # Unused where a property has given features.
    model: Literal["blend"] = "blend"
    validation: Validation = Validation()
