"""What about two units may make their copolymer depart from its rule.

Gordon and Taylor's constant follows from differences in density and in value, and Kwei's from one
unit's donors meeting the other's acceptors. So the candidates are products of a few plain traits.
"""

import numpy as np

from polyscout.descriptors import periodic
from polyscout.models.dataset import Vector
from polyscout.models.fitted import Materials
from polyscout.models.mixing.parts import Pairs

# Each is a sum of the default descriptors, whichever set the model itself has.
_TRAITS = (
    ("fraction_OH", "fraction_NH"),
    ("fraction_N", "fraction_O"),
    ("fraction_carbonyl", "fraction_nitrile"),
    ("fraction_aromatic",),
    ("fraction_F", "fraction_Cl", "fraction_Br", "fraction_I"),
    ("fraction_rotatable",),
    ("vdw_density",),
    ("backbone_mass_fraction",),
    ("cross_section",),
)
_NAMES = [column.name for column in periodic.COLUMNS]
_COLUMNS = [[_NAMES.index(name) for name in names] for names in _TRAITS]


def traits_of(homopolymers: Materials) -> Vector:
    traits = np.zeros((len(homopolymers), len(_TRAITS)))
    for row, each in zip(traits, homopolymers, strict=True):
        if each:
            values = periodic.describe(each.structure)
            row[:] = [values[columns].sum() for columns in _COLUMNS]
    return np.nan_to_num(traits)


def pair_features(pairs: Pairs, standard: Vector, ends: Vector, reach: float) -> Vector:
    """Candidate shapes of the departure, in columns. None depends on the order of the two units.

    `standard` holds the units' standardised traits, and `ends` their standardised values.
    """
    traits = np.clip(np.column_stack([ends, standard]), -reach, reach)
    one, other = traits[pairs.first], traits[pairs.second]
    gap, (i, j) = (one - other) / np.sqrt(2), np.triu_indices(traits.shape[1])
    lean = pairs.lean[:, None]
    size_ratio = np.log(pairs.mass / pairs.mole) @ [[1], [-1]]
    shapes = [
        gap[:, i] * gap[:, j],
        (one[:, i] * other[:, j] + one[:, j] * other[:, i]) / 2,
        np.abs(gap),
        (one + other) / np.sqrt(2),
        gap * lean,
        gap * size_ratio,
    ]
    # With a coefficient of one, this turns a mean by mass into a mean by mole.
    by_mole = (
        (pairs.mole * pairs.mass[:, ::-1]) @ [1, -1] * (ends[pairs.first] - ends[pairs.second])
    )
    return np.column_stack([pairs.contact[:, None] * np.hstack(shapes), 4 * by_mole])
