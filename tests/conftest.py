import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest
from support import ROOT, SHARED, measured_tg, succeeded, toy_table

import polyscout
from polyscout.flows.server import prefect_server
from polyscout.store.workspace import Workspace

for name in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI", "POLYSCOUT_WORKSPACE", "POLYSCOUT_UNITS"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference data in ../shared are absent")
    return SHARED


@pytest.fixture(scope="session")
def prefect_url(tmp_path_factory):
    """One real server for the tests that are not about starting one."""
    home = Workspace.open(tmp_path_factory.mktemp("server"))
    os.environ["PREFECT_HOME"] = str(home.folder("prefect"))
    with prefect_server(home) as url:
        # The request is queued until the server is up.
        httpx.get(f"{url}/health", timeout=180, trust_env=False)
        yield url


@pytest.fixture
def workspace(tmp_path, prefect_url, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", prefect_url)
    monkeypatch.setenv("POLYSCOUT_WORKSPACE", str(tmp_path / "workspace"))
    return Workspace.open()


@pytest.fixture(scope="session")
def trained(tmp_path_factory, prefect_url):
    """A workspace with a model of the toy property `stiffness`, and the training report."""
    space = Workspace.open(tmp_path_factory.mktemp("trained"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", prefect_url)
        polyscout.ingest(toy_table(), "stiffness", unit="GPa", workspace=space)
        return space, polyscout.train("stiffness", workspace=space)


@pytest.fixture
def cli(tmp_path):
    def run(*arguments, status=0, env=None):
        command = [sys.executable, "-m", "polyscout", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, timeout=900, env=env
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def copy_of_trained(trained, workspace):
    """The workspace of `trained`, for a test that changes it."""
    shutil.copytree(trained[0].root, workspace.root, dirs_exist_ok=True)
    return workspace


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The command `polyscout`, from a wheel in a new environment."""
    if not shutil.which("uv"):
        pytest.skip("uv is not on the PATH")
    home = tmp_path_factory.mktemp("installed")
    succeeded("uv", "build", "--out-dir", home, cwd=ROOT)
    export = ["uv", "export", "--frozen", "--no-emit-project", "--no-hashes"]
    succeeded(*export, "-o", home / "pins", cwd=ROOT)
    succeeded("uv", "venv", "env", cwd=home)
    install = ["uv", "pip", "install", "--compile-bytecode", "--python", "env"]
    succeeded(*install, "--constraint", "pins", next(home.glob("*.whl")), cwd=home)
    return home / "env/bin/polyscout"


@pytest.fixture(scope="session")
def demo(installed, tmp_path_factory):
    """The demo as a new user runs it. It takes minutes, so its tests share one `xdist_group`."""
    if not shutil.which("strace"):
        pytest.skip("strace is not on the PATH")
    home = tmp_path_factory.mktemp("demo")
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "signal=none", "-o", "calls"]
    traced = [*strace, "-e", "trace=connect,bind,sendto,sendmmsg"]
    said = succeeded(*traced, installed, "demo", cwd=home)
    return SimpleNamespace(
        root=home / "polyscout-workspace", said=said, network_calls=(home / "calls").read_text()
    )


@pytest.fixture(scope="session")
def two_models(trained, prefect_url, tmp_path_factory):
    """Of `stiffness` in GPa, and of a glass transition that was measured in °C."""
    root = tmp_path_factory.mktemp("two") / "workspace"
    shutil.copytree(trained[0].root, root)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", prefect_url)
        patch.setenv("POLYSCOUT_UNITS", "degC")
        polyscout.ingest(
            measured_tg(), "glass_transition", column="Tg", unit="degC", workspace=root
        )
        polyscout.train("Tg", workspace=root)
    return Workspace.open(root)
