"""Attributions to atoms."""

from typing import Any

import numpy as np
from rdkit import Chem

from polyscout.chem.atoms import analyse_atoms
from polyscout.chem.graph import DEGREE, ELEMENT, HYDROGENS, NEIGHBOUR
from polyscout.chem.identity import Structure
from polyscout.chem.material import Material
from polyscout.descriptors import periodic
from polyscout.descriptors.sets import PERIODIC_FIRST
from polyscout.interpret.glossary import Entry, occurrences
from polyscout.interpret.shapley import shapley_values
from polyscout.models.dataset import Index, Vector
from polyscout.models.trained import Model


def atom_attributions(
    model: Model, material: Material, glossary: list[Entry], attributions: Vector
) -> Vector:
    """A row of attributions for each component, handed to its atoms, with the same sum.

    A count goes to the atoms counted. What belongs to no atom in particular is spread over all.
    """
    found = []
    for component, own in zip(material.components, attributions, strict=True):
        shares = _shares(model, component, glossary)
        shares[:, ~shares.any(axis=0)] = 1
        found.append(shares / shares.sum(axis=0) @ own)
    return np.concatenate(found)


def _shares(model: Model, structure: Structure, glossary: list[Entry]) -> Vector:
    graph = structure.graph
    shares = np.zeros((len(graph), len(glossary)))
    if model.info.recipe.family == "network":
        shares += np.array(_kinds(structure))[:, None] == [entry.name for entry in glossary]
    else:
        if model.sets[0].name in PERIODIC_FIRST:
            shares[:, : len(periodic.COLUMNS)] = periodic.atom_shares(structure)
        backbone = analyse_atoms(graph).backbone
        for column, atom, radius, bare in occurrences(model.sets, structure):
            near = {atom}
            for _ in range(radius):
                near |= {
                    int(b) for a in near for b in graph[a, NEIGHBOUR : NEIGHBOUR + graph[a, DEGREE]]
                }
            near = {other for other in near if backbone[other] or not bare}
            shares[list(near), column] += 1 / len(near)
    return shares


def _kinds(structure: Structure) -> list[str]:
    found, symbol = analyse_atoms(structure.graph), Chem.GetPeriodicTable().GetElementSymbol
    return [
        f"{'backbone ' * backbone}{'aromatic ' if aromatic else 'unsaturated ' * (pi > 0)}"
        f"{symbol(row[ELEMENT])}{'H' * (row[HYDROGENS] > 0)}{str(row[HYDROGENS]) * (row[HYDROGENS] > 1)}"
        for row, backbone, aromatic, pi in zip(
            *(
                part.tolist()
                for part in (structure.graph, found.backbone, found.aromatic, found.pi)
            ),
            strict=True,
        )
    ]


def by_kind(
    model: Model, materials: list[Material], base: float, pairs: int
) -> tuple[list[Entry], Vector, Vector]:
    """A network has no descriptors, so its players are the kinds of atom, which are blanked out.

    Gives their glossary, counts and attributions. The last column is the blank skeleton's share.
    """
    from polyscout.models.networks.graphs import encode

    network: Any = model.fitted.inner
    chains = [
        [(encode(chain.graph), _kinds(chain), share) for chain, share in each.chains]
        for each in materials
    ]
    names = sorted({kind for own in chains for _, kinds, _ in own for kind in kinds})
    placed = [[(g, np.searchsorted(names, kinds), w) for g, kinds, w in own] for own in chains]
    counts = np.array(
        [sum(w * np.bincount(kinds, minlength=len(names)) for _, kinds, w in own) for own in placed]
    )

    def predict(rows: Vector, owners: Index) -> Vector:
        shown, places, shares = [], [], []
        for row, at in enumerate(owners):
            for graph, kinds, share in placed[at]:
                shown.append(graph._replace(atoms=graph.atoms * (rows[row, kinds, None] > 0)))
                places.append(row)
                shares.append(share)
        return np.asarray(np.bincount(places, network.predict(shown) * shares), np.float64)

    found = shapley_values(predict, counts, np.zeros(len(names)), np.arange(len(names)), pairs)
    skeleton = predict(0 * counts, np.arange(len(counts))) - base
    glossary = [Entry(name, name, "atoms", "atoms of this kind") for name in names]
    glossary.append(
        Entry("skeleton", "skeleton", "atoms", "the size and bonds, with every atom blanked out")
    )
    return (
        glossary,
        np.column_stack([counts, counts.sum(axis=1)]),
        np.column_stack([found, skeleton]),
    )
