"""Writing a model in MLflow's layout, with the code and the requirements that predicting needs."""

import sys
from functools import cache
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import mlflow
from mlflow.models import Model

import polyscout
from polyscout.descriptors.sets import descriptor_set
from polyscout.models.trained import ModelInfo, read_info
from polyscout.store import polyscout_loader, pyfunc

_PACKAGES = ("chem", "data", "descriptors", "models", "selection", "chains", "gaff")
_SOURCES = (".py", ".csv", ".yaml")
_LIBRARIES = (
    *("mlflow-skinny", "loky", "numba", "numpy", "pandas", "pint", "polars", "pyarrow"),
    *("pydantic", "rdkit", "ruamel-yaml", "scipy", "charset-normalizer"),
)
_OF_FAMILY = {"pipeline": ("scikit-learn", "skops"), "network": ("jax", "jaxlib")}
_OF_SET = {"physical": ("openmmforcefields", "threadpoolctl")}  # For its force field.


@cache
def _code() -> bytes:
    """The same bytes for the same sources, so that all models of a release share one compilation."""
    root, buffer = Path(polyscout.__file__).parent, BytesIO()
    paths = [*root.glob("*.py"), *(path for name in _PACKAGES for path in (root / name).rglob("*"))]
    files = {
        path.relative_to(root).as_posix(): path
        for path in paths
        if path.suffix in _SOURCES and "bundled" not in path.relative_to(root).parts
    }
    served = Path(pyfunc.__file__)
    files |= {f"store/{path.name}": path for path in (served, served.with_name("__init__.py"))}
    with ZipFile(buffer, "w") as archive:
        for name, path in sorted(files.items()):
            archive.writestr(ZipInfo(f"polyscout/{name}"), path.read_bytes(), ZIP_DEFLATED)
    return buffer.getvalue()


def requirements(info: ModelInfo) -> list[str]:
    names = [*_LIBRARIES, *_OF_FAMILY.get(info.recipe.family, ())]
    if info.recipe.family == "pipeline":
        names.append("xgboost-cpu" if sys.platform == "linux" else "xgboost")
    for name in () if info.prop.features else info.recipe.descriptors:
        names += [*descriptor_set(name).libraries, *_OF_SET.get(name, ())]
    return [f"{name}=={version(name)}" for name in sorted(set(names))]


def save_mlflow_model(shared: Path, run_id: str, target: Path) -> None:
    """`shared` is a model without its rows. Its parent folder serves as scratch space."""
    info, archive = read_info(shared), shared.with_name("polyscout.zip")
    archive.write_bytes(_code())
    mlflow.pyfunc.save_model(
        target,
        loader_module="polyscout_loader",
        code_paths=[polyscout_loader.__file__, str(archive)],
        data_path=shared,
        mlflow_model=Model(run_id=run_id, artifact_path="model"),
        signature=pyfunc.signature(info),
        input_example=pyfunc.example(info),
        metadata=what_it_predicts(info),
        pip_requirements=requirements(info),
        uv_project_path=shared,  # Or it would copy the lock file of the current folder's project.
    )


def what_it_predicts(info: ModelInfo) -> dict[str, str]:
    return {"unit": info.prop.unit, "basis": info.basis, "level": info.fidelity}
