"""What models learn from by default: `periodic`, then bond energies, polarity and π electrons.

The added counts are per atom with the hydrogens, as a computed energy is.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from polyscout.chem.atoms import Atoms, analyse_atoms
from polyscout.chem.graph import DEGREE, ELEMENT, HYDROGENS, NEIGHBOUR, Graph
from polyscout.chem.identity import Structure
from polyscout.descriptors import hueckel, periodic
from polyscout.descriptors.column import Column

# Pauling's electronegativity; the energy in eV of a single bond between two such atoms, and of a π bond
# to carbon; and Miller's polarisability in Å³, without a π bond and with one.
_ELEMENTS = {
    1: (2.20, 4.5, 0.0, 0.387, 0.387),
    6: (2.55, 3.6, 2.7, 1.061, 1.352),
    7: (3.04, 1.7, 2.6, 0.964, 1.030),
    8: (3.44, 1.5, 3.6, 0.637, 0.569),
    9: (3.98, 1.6, 0.0, 0.296, 0.296),
    14: (1.90, 2.3, 1.0, 3.300, 3.300),
    15: (2.19, 2.1, 1.0, 1.538, 1.538),
    16: (2.58, 2.75, 1.8, 3.000, 3.729),
    17: (3.16, 2.5, 0.0, 2.315, 2.315),
    35: (2.96, 2.0, 0.0, 3.013, 3.013),
    53: (2.66, 1.55, 0.0, 5.415, 5.415),
}
_OTHER = (2.0, 2.0, 1.0, 4.0, 4.0)  # Typical of the heavier main-group elements.
_NEGATIVITY, _SINGLE_EV, _PI_EV, _SATURATED_A3, _UNSATURATED_A3 = np.array(
    [_ELEMENTS.get(z, _OTHER) for z in range(119)]
).T.copy()
_COUNTED = {1: "hydrogen", 6: "carbon", 7: "nitrogen", 8: "oxygen", 9: "fluorine", 16: "sulfur"}
_COUNTED_NUMBERS = np.array(list(_COUNTED))

_BONDS = [
    Column("atomisation_energy", "eV per atom", "sum of the bond energies, by Pauling's rule"),
    Column("polarisability", "", "sum of the atoms' polarisabilities over their volume"),
    Column("electronegativity", "", "geometric mean of the atoms' electronegativities"),
    Column("bond_polarity", "1/Å³", "squared differences in electronegativity across the bonds"),
    Column("pi_bonds", "per atom", "π bonds"),
    Column("aromatic_share", "per atom", "aromatic atoms"),
    Column("oxo_share", "per atom", "doubly bonded oxygens"),
    Column("weak_bonds", "per atom", "bonds between two atoms of nitrogen or oxygen"),
]
_BONDS_AT = len(periodic.COLUMNS)
_ELEMENTS_AT = _BONDS_AT + len(_BONDS)
_PI_AT = _ELEMENTS_AT + len(_COUNTED)
COLUMNS = [
    *periodic.COLUMNS,
    *_BONDS,
    *(Column(f"{name}_share", "per atom", f"{name} atoms") for name in _COUNTED.values()),
    *hueckel.COLUMNS,
]
_WIDTH = len(COLUMNS)


@njit(cache=True)
def _describe_bonds(graph: Graph, atoms: Atoms, nuclei: int, out: NDArray[np.float32]) -> None:
    energy = polarity = polarisability = log_negativity = oxo = weak = 0.0
    for atom in range(len(graph)):
        element, degree = graph[atom, ELEMENT], graph[atom, DEGREE]
        hydrogens, pi = graph[atom, HYDROGENS], atoms.pi[atom]
        for slot in range(degree + hydrogens):
            # A bond between two listed atoms is met from both ends.
            other = graph[graph[atom, NEIGHBOUR + slot], ELEMENT] if slot < degree else 1
            share = 0.5 if slot < degree else 1.0
            energy += share * (_SINGLE_EV[element] + _SINGLE_EV[other]) / 2
            polarity += share * (_NEGATIVITY[element] - _NEGATIVITY[other]) ** 2
            weak += share * (7 <= element <= 8 and 7 <= other <= 8)
        energy += pi * _PI_EV[element] / 2
        polarisability += (_UNSATURATED_A3 if pi else _SATURATED_A3)[element]
        polarisability += hydrogens * _SATURATED_A3[1]
        log_negativity += np.log(_NEGATIVITY[element]) + hydrogens * np.log(_NEGATIVITY[1])
        oxo += element == 8 and pi > 0
    volume = max(atoms.volume.sum(), 1.0)
    values = (
        (energy + polarity) / nuclei,
        polarisability / volume,
        np.exp(log_negativity / nuclei),
        polarity / volume,
        atoms.pi.sum() / 2 / nuclei,
        atoms.aromatic.sum() / nuclei,
        oxo / nuclei,
        weak / nuclei,
    )
    for index in range(len(values)):
        out[index] = values[index]


@njit(cache=True)
def _describe(graph: Graph) -> NDArray[np.float32]:
    atoms, out = analyse_atoms(graph), np.zeros(_WIDTH, np.float32)
    counts = np.zeros(len(_NEGATIVITY), np.int64)
    for atom in range(len(graph)):
        counts[graph[atom, ELEMENT]] += 1
        counts[1] += graph[atom, HYDROGENS]
    nuclei = counts.sum()
    periodic.fill(graph, atoms, out)
    _describe_bonds(graph, atoms, nuclei, out[_BONDS_AT:])
    for at, element in enumerate(_COUNTED_NUMBERS):
        out[_ELEMENTS_AT + at] = counts[element] / nuclei
    hueckel.describe_pi(graph, atoms, nuclei, out[_PI_AT:])
    return out


def describe(structure: Structure) -> NDArray[np.float32]:
    """The values of `COLUMNS`."""
    return _describe(structure.graph)
