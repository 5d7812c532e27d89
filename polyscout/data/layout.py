"""Where a table of measurements keeps what."""

from pydantic import Field

from polyscout.data.columns import Wanted, split_unit, structure_column
from polyscout.data.properties import Property
from polyscout.settings import Settings


class Layout(Settings):
    """Where a table keeps what, as far as its header does not say."""

    column: str | None = None
    unit: str | None = None
    fidelity: str | None = None
    smiles_column: str | None = None
    uncertainty_column: str | None = None
    features: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()  # Columns, each with its unit if its heading has none.
    at: dict[str, str | float] = Field(default_factory=dict)  # Conditions of the whole table.
    group: str | None = None
    reason_column: str | None = None  # Says why a row is left out, if the table has it.
    beside: tuple[
        str, ...
    ] = ()  # The other properties that are read from it. It may then have gaps.

    def value_column(self, prop: Property) -> Wanted:
        return (self.column or prop.name,)

    def wanted(self, prop: Property) -> list[Wanted]:
        features = self.features or prop.features
        identity: list[Wanted] = [(name,) for name in features]
        identity = identity or [structure_column(self.smiles_column)]
        extras = [(name,) for name in (self.uncertainty_column, self.group) if name]
        return [*identity, self.value_column(prop), *extras, *self.condition_columns]

    @property
    def condition_columns(self) -> list[Wanted]:
        return [(text, split_unit(text)[0]) for text in self.conditions]
