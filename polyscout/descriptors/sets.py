"""The descriptor sets by name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyscout.chem.identity import Structure
from polyscout.chem.material import Material
from polyscout.descriptors.column import Column, Occurrence
from polyscout.errors import PolyscoutError, row_reason
from polyscout.parallel import bounded_map

if TYPE_CHECKING:
    from polyscout.descriptors.mol2vec import Embedding

DEFAULT = "periodic"
FOR_MODELS = "extended"  # What a recipe takes unless it names others.
PERIODIC_FIRST = (DEFAULT, FOR_MODELS)  # The sets that begin with the columns of `periodic`.
TIME_LIMIT_S = 30.0  # For one structure and one set.
_LARGEST = 1e30
_RDKIT = ("rdkit",)


class Described(NamedTuple):
    values: NDArray[np.float32]  # NaN where a value does not exist, and throughout a failed row.
    errors: list[str | None]


@dataclass(frozen=True)
class DescriptorSet:
    """Its parts are named, and so imported only when the set is used."""

    name: str
    columns_at: str
    function_at: str = ""
    revision: int = 1  # Raised whenever a value changes.
    slow: bool = False  # Worth keeping in the store, and in need of a time limit.
    libraries: tuple[str, ...] = ()  # Those whose algorithms give its values.
    embedding: "Embedding | None" = None
    occurrences_at: str = ""  # For a set that counts substructures.

    @property
    def key(self) -> str:
        """Names the values: libraries change their descriptors between versions."""
        embedding = [self.embedding.digest] if self.embedding else []
        return "-".join([f"{self.name}@{self.revision}", *map(version, self.libraries), *embedding])

    @property
    def columns(self) -> list[Column]:
        return list(resolve_name(f"polyscout.descriptors.{self.columns_at}"))

    def occurrences(self, structure: Structure) -> list[Occurrence]:
        if not self.occurrences_at:
            return []
        return list(resolve_name(f"polyscout.descriptors.{self.occurrences_at}")(structure))

    def describe(self, structures: Sequence[Structure]) -> Described:
        function = self.embedding.describe if self.embedding else None
        attempt = partial(
            _attempt, function or resolve_name(f"polyscout.descriptors.{self.function_at}")
        )
        rows: list[NDArray[Any] | str]
        if self.slow:
            late = f"the {self.name} descriptors took over {TIME_LIMIT_S:g} s or crashed; use another set"
            rows = bounded_map(
                attempt, structures, TIME_LIMIT_S, late, Structure.from_smiles("*CC*")
            )
        else:
            rows = list(map(attempt, structures))
        values = np.full((len(rows), len(self.columns)), np.nan, np.float32)
        for target, row in zip(values, rows, strict=True):
            if not isinstance(row, str):
                target[:] = np.where(np.abs(row) < _LARGEST, row, np.nan) if self.slow else row
        return Described(values, [row if isinstance(row, str) else None for row in rows])

    def of_materials(self, materials: Sequence[Material]) -> Described:
        """A copolymer or blend has the mean of its chains' values, weighted by mass."""
        if not any(each.is_mixed for each in materials):
            return self.describe([each.components[0] for each in materials])
        chains = [each.chains for each in materials]
        distinct = list(dict.fromkeys(chain for own in chains for chain, _ in own))
        place, (values, errors) = (
            {chain: at for at, chain in enumerate(distinct)},
            self.describe(distinct),
        )
        means, failures = np.empty((len(materials), values.shape[1]), np.float32), []
        for mean, own in zip(means, chains, strict=True):
            mean[:] = sum(values[place[chain]] * share for chain, share in own)
            failures.append(next(filter(None, (errors[place[chain]] for chain, _ in own)), None))
        return Described(means, failures)


def _attempt(function: Callable[[Structure], Any], structure: Structure) -> NDArray[Any] | str:
    try:
        return np.asarray(function(structure))
    except Exception as error:
        return row_reason(error)


SETS = {
    each.name: each
    for each in (
        DescriptorSet(
            "periodic",
            "periodic:COLUMNS",
            "periodic:describe",
            revision=2,
            occurrences_at="periodic:occurrences",
        ),
        DescriptorSet(
            "extended",
            "extended:COLUMNS",
            "extended:describe",
            occurrences_at="periodic:occurrences",
        ),
        DescriptorSet(
            "polarity",
            "polarity:COLUMNS",
            "polarity:describe",
            libraries=_RDKIT,
            occurrences_at="polarity:occurrences",
        ),
        DescriptorSet(
            "physical",
            "physical:COLUMNS",
            "physical:describe",
            revision=2,
            slow=True,
            libraries=_RDKIT,
        ),
        DescriptorSet(
            "mordred",
            "mordred:COLUMNS",
            "mordred:describe",
            slow=True,
            libraries=("mordredcommunity", *_RDKIT),
        ),
        DescriptorSet("rdkit", "rdkit:COLUMNS", "rdkit:describe", slow=True, libraries=_RDKIT),
        DescriptorSet("maccs", "fingerprints:MACCS", "fingerprints:maccs", libraries=_RDKIT),
        DescriptorSet(
            "morgan",
            "fingerprints:MORGAN",
            "fingerprints:morgan",
            libraries=_RDKIT,
            occurrences_at="fingerprints:occurrences",
        ),
        DescriptorSet(
            "morgan-counts",
            "fingerprints:MORGAN_COUNTS",
            "fingerprints:morgan_counts",
            libraries=_RDKIT,
            occurrences_at="fingerprints:occurrences",
        ),
        DescriptorSet("mol2vec", "mol2vec:COLUMNS"),
    )
}


def descriptor_set(name: str) -> DescriptorSet:
    key = name.strip().lower().replace("_", "-")
    if key not in SETS:
        raise PolyscoutError(f"There is no descriptor set {name!r}. Choose from {', '.join(SETS)}.")
    return SETS[key]


def set_names(text: str) -> list[str]:
    """From `physical+rdkit` or `physical,rdkit`."""
    return re.split("[,+]", text.lower())


def column_names(sets: Sequence[DescriptorSet]) -> tuple[str, ...]:
    """With several sets each name is prefixed, as in `mordred:MW`, since sets share names."""
    return tuple(
        f"{each.name}:" * (len(sets) > 1) + column.name for each in sets for column in each.columns
    )


def side_by_side(parts: Sequence[Described], reasons: Sequence[str | None]) -> Described:
    """Join the sets' columns, and put back the rows that have a reason and so no structure."""
    values = parts[0].values if len(parts) == 1 else np.hstack([part.values for part in parts])
    failures = (
        next(filter(None, row), None) for row in zip(*(p.errors for p in parts), strict=True)
    )
    if len(values) < len(reasons):
        padded = np.full((len(reasons), values.shape[1]), np.nan, np.float32)
        padded[[reason is None for reason in reasons]] = values
        values = padded
    return Described(values, [reason or next(failures) for reason in reasons])
