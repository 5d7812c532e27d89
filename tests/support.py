"""Inputs and helpers that several test files use."""

import itertools
import os
import signal
import socket
import subprocess
import tarfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

import httpx
import numpy as np
import polars as pl
import psutil
from rdkit import Chem

import polyscout
from polyscout.chem.graph import backbone_path
from polyscout.chem.identity import Structure
from polyscout.chem.molecule import to_mol
from polyscout.descriptors.sets import SETS, column_names
from polyscout.md.engine import Engine
from polyscout.models.dataset import Dataset

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"

VARIED_UNITS = [
    "*CC*",
    "*CC(*)c1ccccc1",
    "*C[C@H](C)*",
    "*C[C@H](Cl)C[C@@H](Cl)*",
    "*O[C@@H](C)C(*)=O",
    "*C/C(C)=C\\C*",
    "*/C=C/c1ccc(*)s1",
    "*O[C@H]1CC[C@H](*)CC1",
    "*C[C@@H]1CC[C@H](C*)[C@@H]1F",
    "*N=P(*)(Cl)Cl",
    "*C#Cc1cc(OC)c(*)cc1OC",
    "*c1ccc2c(c1)C(CC)(CC)c1cc(*)ccc12",
    "*N1C(=O)c2cc3C(=O)N(c4ccc(Oc5ccc(*)cc5)cc4)C(=O)c3cc2C1=O",
    "*CC(*)C(=O)OC12CC3CC(CC(C3)C1)C2",
    "*C(F)(F)C(*)(F)C(F)(F)F",
    "*CC1(C*)COC1",
    "*C([2H])C*",
    "*CC(*)[S@](=O)C",
    "*CC(*)C1CCC/C=C/CCC1",
]
# Real LAMMPS for a few seconds.
TINY = {"length_nm": 8, "reservoir_a": 8, "slabs": 12, "nvt_ps": 10, "tune_ps": 20, "sample_ps": 1}
TINY |= {"stage_ps": 30, "settle_ps": 0, "averaged_ps": 30, "replicas": 2, "max_replicas": 2}
TINY |= {"difference_k": 200, "target_error": 0.001}
_PIECES = ["C", "C(C)", "O", "C(=O)N", "c1ccc(cc1)", "C(F)(F)", "C(=O)O", "C=C", "S"]


def toy_units(count, length=3):
    """Distinct repeat units, the same on every call."""
    spelled = [f"*C{''.join(parts)}*" for parts in itertools.product(_PIECES, repeat=length)]
    np.random.default_rng(0).shuffle(spelled)
    distinct = {}
    for smiles in spelled:
        distinct.setdefault(Structure.from_smiles(smiles).material_id, smiles)
        if len(distinct) == count:
            break
    return list(distinct.values())


def toy_law(smiles):
    atoms = [a for a in Chem.MolFromSmiles(smiles).GetAtoms() if a.GetAtomicNum()]
    return 2 + 10 * np.mean([a.GetIsAromatic() + 0.5 * (a.GetSymbol() == "O") for a in atoms])


def toy_table(count=120):
    units = toy_units(count)
    noise = np.random.default_rng(1).normal(0, 0.3, count)
    return pl.DataFrame({"smiles": units, "stiffness": [toy_law(s) for s in units] + noise})


def measured_tg():
    """In °C."""
    return toy_table(40).select("smiles", Tg=(30 * pl.col("stiffness") - 100).round(1), stderr=2.0)


def respell(smiles, rng):
    """The same chain with another cut, multiple, atom order, Kekulé form and star labels."""
    graph, multiple = Structure.from_smiles(smiles).graph, int(rng.integers(1, 4))
    chain, size = to_mol(graph, multiple + 3), len(graph)
    path = [int(atom) for atom in backbone_path(graph)]
    cuts = []
    for a, b in zip(path, [*path[1:], path[0] + size], strict=True):
        pair = [chain.GetBondBetweenAtoms(a + u * size, b + u * size) for u in (1, 1 + multiple)]
        if not pair[0].IsInRing() and pair[0].GetStereo() == Chem.BondStereo.STEREONONE:
            cuts.append([bond.GetIdx() for bond in pair])
    pieces = Chem.FragmentOnBonds(chain, cuts[rng.integers(len(cuts))])
    unit = next(
        piece
        for piece in Chem.GetMolFrags(pieces, asMols=True)
        if sum(a.GetAtomicNum() == 0 and a.GetIsotope() > 0 for a in piece.GetAtoms()) == 2
    )
    unit = Chem.RenumberAtoms(unit, rng.permutation(unit.GetNumAtoms()).tolist())
    if rng.random() < 0.3:
        unit = Chem.AddHs(unit)
    if rng.random() < 0.5:
        Chem.Kekulize(unit, clearAromaticFlags=True)
    unit.SetIntProp("_StereochemDone", 1)
    options = Chem.SmilesWriteParams()
    options.canonical = options.cleanStereo = False
    return Chem.MolToSmiles(unit, options)


def unpacked(name, folder):
    """A workspace that `tests/data/make_workspace.py` once wrote. It is never written again."""
    with tarfile.open(ROOT / "tests/data" / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def processes_of(folder):
    """Live processes that name the folder or work inside it."""
    found = []
    for process in psutil.process_iter(["cmdline", "cwd", "status"]):
        text = " ".join([*(process.info["cmdline"] or []), process.info["cwd"] or ""])
        if str(folder) in text and process.info["status"] != psutil.STATUS_ZOMBIE:
            found.append(process)
    return found


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(0.1)


def toy_dataset(units, y, lower=None):
    periodic = SETS["periodic"]
    x = periodic.describe([Structure.from_smiles(unit) for unit in units]).values
    rows = polyscout.identify(list(units)).with_columns(fidelity=pl.lit("level"))
    return Dataset(
        rows, (periodic,), column_names([periodic]), x, np.array(y), np.arange(len(y)), lower
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(*arguments, **options):
    """A process of our own, which ends with all its children."""
    process = subprocess.Popen(
        list(map(str, arguments)), start_new_session=True, text=True, **options
    )
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


# Cells for a few seconds of real LAMMPS.
TINY_CELL = {"atoms": 200, "chain_atoms": 100, "squeeze_ps": 2, "cutoff_a": 5, "cutoff_sigmas": 0}
TINY_BULK = TINY_CELL | {
    "anneal_ps": 8,
    "npt_stage_ps": 1.5,
    "max_npt_stages": 3,
    "replicas": 1,
    "max_replicas": 1,
}
TINY_AMORPHOUS = TINY_BULK | {
    "copies": 1,
    "slabs": 12,
    "settle_ps": 6,
    "flux_stage_ps": 14,
    "flux_stages": 1,
}


def lammps(folder, script):
    (folder / "test.in").write_text(script)
    Engine.find().run(folder / "test.in", float("inf"), Event(), lambda step: None)


def succeeded(*command, cwd):
    """What a command said on its standard error."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr
