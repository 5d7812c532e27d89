"""Published data sets: where they are, whose they are, and how they become tables."""

import io
import os
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

import polars as pl

from polyscout.data.interfaces import ITR_FEATURES
from polyscout.data.layout import Layout
from polyscout.errors import PolyscoutError

GITHUB = "https://raw.githubusercontent.com"
_MAX_BYTES = 50_000_000


@dataclass(frozen=True)
class PublishedSet:
    credit: str
    licence: str
    location: str  # Owner, repository, commit and folder.
    files: dict[str, str]  # Path and SHA-256.
    read: Callable[..., pl.DataFrame]  # Takes the content of each file.
    measured: tuple[tuple[str, Layout], ...] = ()  # Empty for a list of candidates.

    def download(self, mirror: str | None = None) -> pl.DataFrame:
        base = str(mirror or os.environ.get("POLYSCOUT_MIRROR") or GITHUB).rstrip("/")
        paths = self.files.items()
        return self.read(*(_checked(base, f"{self.location}/{p}", sha) for p, sha in paths))


def _checked(base: str, path: str, expected: str) -> bytes:
    url = base if "://" in base else Path(base).expanduser().resolve().as_uri()
    try:
        with urlopen(f"{url}/{quote(path)}", timeout=60) as response:
            content: bytes = response.read(_MAX_BYTES)
    except (OSError, ValueError) as error:
        raise PolyscoutError(
            f"Cannot get {base}/{path} ({getattr(error, 'reason', error)}). "
            "Check the connection, or name a copy with --mirror."
        ) from None
    if sha256(content).hexdigest() != expected:
        raise PolyscoutError(
            f"{base}/{path} does not have the expected SHA-256 checksum, so it was not opened. "
            "Try again, or use another --mirror."
        )
    return content


def _chain_tc(*pickles: bytes) -> pl.DataFrame:
    import pandas as pd

    # Safe only because the checksums have been verified.
    train, test, train_tc, test_tc = (pd.read_pickle(io.BytesIO(p)).iloc[:, 0] for p in pickles)
    return pl.DataFrame(
        {
            "smiles": [*train, *test],
            "chain_tc": [2.0**value for value in (*train_tc, *test_tc)],
            "split": ["train"] * len(train) + ["test"] * len(test),
        }
    )


def _pi1070(content: bytes) -> pl.DataFrame:
    table = pl.read_csv(content, infer_schema_length=None)
    kept = table.select("monomer_ID", "smiles", "polymer_class", "Rg")
    for name, column in (("density", "density"), ("amorphous_tc", "thermal_conductivity")):
        runs = table[f"{column}_count"]
        stderr = pl.when(runs > 1).then(table[f"{column}_std"] / runs.sqrt())
        kept = kept.with_columns(table[column].alias(name), stderr.alias(f"{name}_stderr"))
    return kept


def _sheet(content: bytes) -> pl.DataFrame:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    header, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    cells = [[None if cell == "" else cell for cell in row] for row in rows]
    return pl.DataFrame(cells, list(map(str, header)), orient="row", infer_schema_length=None)


def _itr(content: bytes) -> pl.DataFrame:
    # The sheet's own labels call one interface by several names (sapphire, Al2O3).
    layers = ("Film", "interlayer1", "interlayer2", "substrate")
    return _sheet(content).with_columns(
        stack=pl.concat_str(layers, separator="/", ignore_nulls=True)
    )


def _melting_points(content: bytes) -> pl.DataFrame:
    table = pl.read_csv(content, encoding="utf8-lossy", infer_schema=False)
    return table.select("name", "smiles", "mpC", "source")


def _freesolv(content: bytes) -> pl.DataFrame:
    names = ["id", "smiles", "name", "expt", "expt_uncertainty", "calc", "calc_uncertainty"]
    lines = [line for line in content.decode().splitlines() if not line.startswith("#")]
    return pl.DataFrame([line.split("; ")[:7] for line in lines], names, orient="row")


def _smipoly(content: bytes) -> pl.DataFrame:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        table = pl.read_csv(archive.read(archive.namelist()[0]), infer_schema=False)
    units = table.select("polymer_class", smiles="polym").select("smiles", "polymer_class")
    linear = units.filter(pl.col("smiles").str.count_matches("*", literal=True) == 2)
    return linear.unique("smiles", keep="first", maintain_order=True)


_KAPITZA = (
    "ariahosseini/OpenKapitza/e47eee26f0e1b1b600258f8af25fdfa60a976643/OpenKapitza/data_files"
)
_WU = "Wu, Zhan, Hou, Fang and Xu, Sci. Data (2020); Zenodo 3564173, as copied by OpenKapitza"
_WU_LICENCE = "CC BY 4.0, as that repository reports"

SETS = {
    "chain-tc": PublishedSet(
        "Huang, Ma, Zhao, Wang and Ju, npj Comput. Mater. (2023)",
        "BSD-2-Clause",
        "SJTU-MI/IMLforPTC/fdc448f34b2612d658880c890dd3e2d29f7764a4/Data02-different_descriptors",
        {
            "SMILES/SMILES_train.pkl": (
                "7580ff819c91d7b2bd4c8dcc8bb9e0063844b1cc233827b70a3ca3b3e433bb50"
            ),
            "SMILES/SMILES_test.pkl": (
                "8a9b9c6118b0c61070092f8a68d225430a5ce7cf64a28f540abe05e61789a9e8"
            ),
            "TC/TC_train.pkl": "3d418149821d85f1dbc854b197fd07d5d608e733f9226936c041460a98318315",
            "TC/TC_test.pkl": "da699d72487449664c28e986259f044deea3f98434c9e1ab2673cb8d6cd5130d",
        },
        _chain_tc,
        (("chain_tc", Layout(fidelity="huang2023")),),
    ),
    "pi1070": PublishedSet(
        "Hayashi, Shiomi, Morikawa and Yoshida, npj Comput. Mater. (2022)",
        "BSD-3-Clause",
        "RadonPy/RadonPy/648c9a492808339c9bb7ad2c1137e5a7b07614ca/data",
        {"PI1070.csv": "4ee41d526db3d03eb5b83010672b4e63a4d51a114871a2187ca7fd57d30556a4"},
        _pi1070,
        (("amorphous_tc", Layout(fidelity="radonpy")), ("density", Layout(fidelity="radonpy"))),
    ),
    "itr": PublishedSet(
        _WU,
        _WU_LICENCE,
        _KAPITZA,
        {
            "training_dataset_itr_prediction.xlsx": (
                "b3685f42ca9103dd1e3677e86951d5dc50ab741b29524705870a2e3093a9fb75"
            )
        },
        _itr,
        (("itr", Layout(features=ITR_FEATURES, group="stack")),),
    ),
    "melting-points": PublishedSet(
        "Bradley, Lang and Williams (2014); figshare 1031638, as copied by conv_qsar_fast",
        "CC0, as reported by a third party",
        "connorcoley/conv_qsar_fast/879c69203b8e820feb86fe8e712c2b5f710e91e9/data",
        {
            "BradleyDoublePlusGoodMeltingPointDataset.csv": (
                "fde83b8e9058dcbe60335f698d25090ae3e70159094a4f3ec2eee859184b8c92"
            )
        },
        _melting_points,
        (("melting_point", Layout(column="mpC", unit="degC")),),
    ),
    "freesolv": PublishedSet(
        "Mobley and Guthrie (2014); Duarte Ramos Matos et al. (2017)",
        "none in the repository; its author proposes CC BY",
        "MobleyLab/FreeSolv/ff0961a3177863c8002e8487ff9718c513974138",
        {"database.txt": "2d13f095713bc39b85f85dd7b4e5483fbb12fc694bf253bb1d92a4c4d484f260"},
        _freesolv,
        (
            ("hydration_free_energy", Layout(column="expt", unit="kcal/mol")),
            ("hydration_free_energy", Layout(column="calc", unit="kcal/mol", fidelity="gaff")),
        ),
    ),
    "smipoly": PublishedSet(
        "Ohno, Hayashi, Zhang, Kaneko and Yoshida, J. Chem. Inf. Model. (2023)",
        "BSD-3-Clause",
        "PEJpOhno/SMiPoly/98dc07569b5882b770af3342cc3b20b5e0b56ac9/sample_data",
        {
            "SMiPoly_001_generatedPolymer.csv.zip": (
                "5715eb91176f4de1d7d6926198aadac3737fdbd39e2e4260ac83f998b64db758"
            )
        },
        _smipoly,
    ),
    "itr-materials": PublishedSet(
        _WU,
        _WU_LICENCE,
        _KAPITZA,
        {
            "descriptor_dataset.xlsx": (
                "95bf12ddcad8b9e7c4b625f2489a1b9abffbf53e9585583f960d911a7c918d99"
            )
        },
        _sheet,
    ),
}


def published_set(name: str) -> PublishedSet:
    key = name.lower().replace("_", "-")
    if key not in SETS:
        raise PolyscoutError(f"There is no published set {name!r}. Choose from {', '.join(SETS)}.")
    return SETS[key]
