"""Published data sets: where they are, whose they are, and what they measure."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

import polars as pl

from polyscout.data import published_tables as tables
from polyscout.data.curation import reason_column
from polyscout.data.interfaces import ITR_FEATURES
from polyscout.data.layout import Layout
from polyscout.data.properties import BUILT_IN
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
    copies_from: tuple[str, ...] = ()  # The levels of other sets, some of whose values it repeats.

    @property
    def attribution(self) -> str:
        return f"{self.credit}. Licence: {self.licence}."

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


def _own_columns(level: str, *names: str) -> tuple[tuple[str, Layout], ...]:
    """Properties whose columns have their names and units, and may have gaps."""
    return tuple(
        (
            name,
            Layout(
                fidelity=level,
                reason_column=reason_column(name),
                unit=BUILT_IN[name].unit or None,
                beside=tuple(other for other in names if other != name),
            ),
        )
        for name in names
    )


_KAPITZA = (
    "ariahosseini/OpenKapitza/e47eee26f0e1b1b600258f8af25fdfa60a976643/OpenKapitza/data_files"
)
_WU = "Wu, Zhan, Hou, Fang and Xu, Sci. Data (2020); Zenodo 3564173, as copied by OpenKapitza"
_WU_LICENCE = "CC BY 4.0, as that repository reports"
_SMIPOLY = "PEJpOhno/SMiPoly/98dc07569b5882b770af3342cc3b20b5e0b56ac9/sample_data"
_OHNO = "Ohno, Hayashi, Zhang, Kaneko and Yoshida, J. Chem. Inf. Model. (2023)"
_POLYMON = "fate1997/polymon/31e59677178e3601377383552a5fc9ac628bea38/database/raw_csv"
_MIT_COPY = "not stated by its authors; the copy is under MIT"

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
        tables.chain_tc,
        (("chain_tc", Layout(fidelity="huang2023")),),
    ),
    "pi1070": PublishedSet(
        "Hayashi, Shiomi, Morikawa and Yoshida, npj Comput. Mater. (2022)",
        "BSD-3-Clause",
        "RadonPy/RadonPy/648c9a492808339c9bb7ad2c1137e5a7b07614ca/data",
        {"PI1070.csv": "4ee41d526db3d03eb5b83010672b4e63a4d51a114871a2187ca7fd57d30556a4"},
        tables.pi1070,
        (
            ("amorphous_tc", Layout(fidelity="radonpy")),
            ("density", Layout(fidelity="radonpy")),
            *_own_columns("radonpy", *list(tables.PI1070)[2:]),
        ),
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
        tables.itr,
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
        tables.melting_points,
        (("melting_point", Layout(column="mpC", unit="degC")),),
    ),
    "freesolv": PublishedSet(
        "Mobley and Guthrie (2014); Duarte Ramos Matos et al. (2017)",
        "none in the repository; its author proposes CC BY",
        "MobleyLab/FreeSolv/ff0961a3177863c8002e8487ff9718c513974138",
        {"database.txt": "2d13f095713bc39b85f85dd7b4e5483fbb12fc694bf253bb1d92a4c4d484f260"},
        tables.freesolv,
        (
            ("hydration_free_energy", Layout(column="expt", unit="kcal/mol")),
            ("hydration_free_energy", Layout(column="calc", unit="kcal/mol", fidelity="gaff")),
        ),
    ),
    "smipoly": PublishedSet(
        _OHNO,
        "BSD-3-Clause",
        _SMIPOLY,
        {
            "SMiPoly_001_generatedPolymer.csv.zip": (
                "5715eb91176f4de1d7d6926198aadac3737fdbd39e2e4260ac83f998b64db758"
            )
        },
        tables.smipoly,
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
        tables.sheet,
    ),
    "smipoly-monomers": PublishedSet(
        _OHNO,
        "BSD-3-Clause",
        _SMIPOLY,
        {
            "202207_smip_monset.csv": (
                "1e70860b89b492eb0e3272615dd7220b35719c6c770e1299269aeb359be59713"
            ),
        },
        tables.smipoly_monomers,
    ),
    "bicerano": PublishedSet(
        "Bicerano's handbook, by way of Afzal et al. (2021) and Choi et al. (2024), as copied by polymon",
        "not stated",
        _POLYMON,
        {
            "Bicerano_bigsmiles.csv": (
                "fa2eef8ac77dda3a2568455c01c54d106efdbe9539982dc9c8e91356d1fe1fc0"
            ),
        },
        tables.bicerano,
        _own_columns("bicerano", "glass_transition"),
    ),
    "polyarena": PublishedSet(
        "PolyArena, of SimPoly, arXiv 2510.13696 (2025)",
        "MIT",
        "microsoft/simpoly/da100ad32d971214cf9343d9d853e8ce61604dc0/src/simpoly/poly_arena/experiment",
        {
            "resources/data.csv": (
                "a6ac40dbf07213227cea242d112b56dfa0f4158f0b9ebbf667baa446fdfbf621"
            ),
        },
        tables.polyarena,
        _own_columns("polyarena", "density"),
    ),
    "openpoly": PublishedSet(
        "OpenPoly, by the Wang group at Fudan University",
        "MIT",
        "WangGroupFDU/Openpoly_benchmark/ccaa66900747bfc576ef935e3d5f220b6c9b1f85/data",
        {
            "final_polymer_properties_fromliterature.csv": (
                "8de5baf76f79610fe9173e63c65b824714aeb8445f9d670e1767956ea9db5eb3"
            ),
        },
        tables.openpoly,
        _own_columns("openpoly", *tables.OPENPOLY.values()),
        copies_from=("bicerano",),
    ),
    "permeability": PublishedSet(
        "The Membrane Society of Australasia's database, as copied by POINT2 (arXiv 2503.23491)",
        _MIT_COPY,
        "Jiaxin-Xu/POINT2/314f6fd86a126d4c8a9c25ce4d4bcc4d3fac9a9d/data/labeled/msa",
        {
            "CO2_raw.csv": ("6bcc86dd726e03d462d906f99a22926006cb631674e0652f76dcc3d1cc4d35cb"),
            "O2_raw.csv": ("9a2aa2519158908f4886e94e46a5ab59d64d388f185187bdc03bd5259f417f25"),
            "N2_raw.csv": ("0de8b2b327f469cd626c78261124780f94d51ce8eb43c15aac147e2eb05fad11"),
            "CH4_raw.csv": ("d99380b2a752266be387be047c8d223c9814c0789ddc140a94d67b664e4c65db"),
            "H2_raw.csv": ("897ab108f8e315a914cffa0b99a0e363cbdb8b7c60d2e8d5e035cae7db2a8172"),
        },
        tables.msa,
        _own_columns("msa", *tables.GASES.values()),
    ),
    "khazana": PublishedSet(
        "Khazana; Kuenneth et al., Patterns (2021), as copied by PerioGT",
        _MIT_COPY,
        "wuyuhui-zju/PerioGT/fe649e2b71e5d93d2dbd85ea1bc6428ac452ee36/PerioGT_common/datasets",
        {
            "egc/egc.csv": ("d779e1777e7f25bf367dae2a2bf72659dba26345eb45dbc2cde73cdd461a9a14"),
            "eea/eea.csv": ("3686258d43bed2aae744ccfaf9c7f8cc43867e2ae4d3816f3dacd43bc55c06b2"),
            "ei/ei.csv": ("961bc75fd773457979df97562ec7a3f54188b09819e6d51aaf59d0ee8221d572"),
            "egb/egb.csv": ("14667622e0b600f434dcf65e39004bc0bd7b932e7340b8800f451644016e801e"),
            "eps/eps.csv": ("9f2aa17463c497cef4a171c78881e7b30ceff7d5a5850a9ec7ebff2f40b0ffcf"),
            "nc/nc.csv": ("c21ee8b492ca14510ac6b52e556745e8cc033749f2d34c6b737fc71001f540f0"),
            "eat/eat.csv": ("74f0688058002c169c9ae8cc2307a04a0be2176a483b2211742eca71c8fca6e0"),
        },
        tables.khazana,
        (
            *_own_columns("khazana-chain", "band_gap", "electron_affinity", "ionization_energy"),
            *_own_columns(
                "khazana-crystal",
                "crystal_band_gap",
                "dielectric_constant",
                "refractive_index",
                "atomization_energy",
            ),
        ),
    ),
    "khazana-crystallinity": PublishedSet(
        "Khazana; Venkatram et al. (2020) and Kuenneth et al., Patterns (2021), as copied by PolyCL",
        _MIT_COPY,
        "JiajunZhou96/PolyCL/a5b82caa483bb05a669dc31ee984aedd6a3259e1/datasets",
        {
            "Xc.csv": ("2a91afe2ced26e60e0ff5726bf742f251db2a9f8efe9ccb56b51abbce4911768"),
        },
        tables.khazana_crystallinity,
        _own_columns("khazana-groups", "crystallization_tendency"),
    ),
    "simulated-tg": PublishedSet(
        "By way of Choi et al. (2024), as copied by polymon",
        "not stated",
        _POLYMON,
        {
            "JCIM_sup_bigsmiles.csv": (
                "78e514baf4cb9e9ddd20fbcc67c0f6415c05a08404392006f7ae883fb8c8e635"
            ),
        },
        tables.simulated_tg,
        _own_columns("choi2024", "glass_transition"),
    ),
    "free-volume": PublishedSet(
        "NeurIPS Open Polymer Prediction (2025), as copied by polymon",
        "MIT, as that repository reports",
        _POLYMON,
        {
            "kaggle.csv": ("1f79c85c785698e8c3499d99721adfe3be9660a487f137a923dd34eb7ef845e1"),
        },
        tables.free_volume,
        _own_columns("neurips2025", "free_volume"),
    ),
}


def set_name(name: str) -> str:
    """The key in `SETS`."""
    key = name.lower().replace("_", "-")
    if key not in SETS:
        raise PolyscoutError(f"There is no published set {name!r}. Choose from {', '.join(SETS)}.")
    return key
