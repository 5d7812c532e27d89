import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import polars as pl
import psutil
import pytest
from support import (
    ROOT,
    answers,
    free_port,
    processes_of,
    running,
    toy_law,
    toy_table,
    toy_units,
    wait_for,
)

import polyscout
from polyscout.store.tracking import Tracker

pytestmark = pytest.mark.slow
BIN = Path(sys.executable).parent


def test_the_schedule_fires_and_ctrl_c_stops_everything(copy_of_trained, monkeypatch):
    for name in ("PREFECT_API_URL", "PREFECT_HOME"):
        monkeypatch.delenv(name)
    command = (sys.executable, "-m", "polyscout", "serve", "--every", "0.5")
    with running(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        addresses = dict(process.stdout.readline().split(maxsplit=1) for _ in range(4))
        toy_table(125).tail(5).write_csv(Path(addresses.pop("inbox").strip()) / "new.csv")
        assert all("html" in httpx.get(url.strip()).text for url in addresses.values())
        wait_for(lambda: len(polyscout.query("FROM decisions")) or time.sleep(1), 400)
        family = psutil.Process(process.pid).children(recursive=True)
        assert {
            c.laddr.ip for each in family for c in each.net_connections() if c.status == "LISTEN"
        } == {"127.0.0.1"}
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == 0
        wait_for(lambda: not processes_of(copy_of_trained.root), 10)
    assert (
        int(
            Tracker(copy_of_trained)
            .client.get_model_version_by_alias("stiffness", "champion")
            .version
        )
        == 2
    )


@pytest.fixture
def postgres():
    found = [
        *Path("/usr/lib/postgresql").glob("*/bin/initdb"),
        *filter(None, [shutil.which("initdb")]),
    ]
    if not found:
        pytest.skip("PostgreSQL is not installed")
    programs, port = Path(found[0]).resolve().parent, free_port()
    with tempfile.TemporaryDirectory() as folder:
        # It refuses root.
        who = {"cwd": folder} | ({"user": "nobody"} if os.geteuid() == 0 else {})
        if "user" in who:
            shutil.chown(folder, "nobody")
        subprocess.run(
            [programs / "initdb", "-D", "data", "-U", "lab", "-A", "trust", "-N"],
            check=True,
            capture_output=True,
            **who,
        )
        options = ("-D", "data", "-p", port, "-h", "127.0.0.1", "-k", folder, "-F")
        with running(programs / "postgres", *options, **who) as server:
            for name in ("prefect", "mlflow"):
                create = [
                    programs / "createdb",
                    "-h",
                    "127.0.0.1",
                    "-p",
                    str(port),
                    "-U",
                    "lab",
                    name,
                ]
                wait_for(
                    lambda create=create: not subprocess.run(create, capture_output=True).returncode
                )
            yield f"lab@127.0.0.1:{port}"
            server.send_signal(signal.SIGQUIT)
            server.wait()


def test_a_campaign_and_the_deployments_on_separate_servers(postgres, tmp_path, monkeypatch, cli):
    prefect_port, mlflow_port = free_port(), free_port()
    settings = {
        "PREFECT_HOME": str(tmp_path / "prefect"),
        "PREFECT_API_URL": f"http://127.0.0.1:{prefect_port}/api",
        "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{mlflow_port}",
        "POLYSCOUT_WORKSPACE": str(tmp_path / "workspace"),
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    env = os.environ | {
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"postgresql+asyncpg://{postgres}/prefect",
        "MLFLOW_BACKEND_STORE_URI": f"postgresql+psycopg2://{postgres}/mlflow",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "PATH": f"{BIN}:{os.environ['PATH']}",
    }
    commands = (
        (
            BIN / "prefect",
            "server",
            "start",
            "--no-ui",
            "--host",
            "127.0.0.1",
            "--port",
            prefect_port,
        ),
        (BIN / "mlflow", "server", "--workers", "1", "--host", "127.0.0.1", "--port", mlflow_port),
    )
    with ExitStack() as stack:
        for command in commands:
            stack.enter_context(running(*command, env=env, cwd=tmp_path))
        wait_for(
            lambda: all(
                answers(f"{settings[key]}/health")
                for key in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI")
            ),
            300,
        )
        toy_table(40).write_csv(tmp_path / "data.csv")
        (tmp_path / "library.smi").write_text("\n".join(toy_units(80)))
        (tmp_path / "lab.yaml").write_text("property: stiffness\nlibrary: library.smi\nbudget: 3\n")
        cli("ingest", "data.csv", "--property", "stiffness")
        cli("campaign", "lab.yaml")
        (sheet,) = (tmp_path / "workspace/campaigns/lab").glob("*.csv")
        rows = pl.read_csv(sheet)
        rows.with_columns(stiffness=pl.Series(map(toy_law, rows["smiles"]))).write_csv(sheet)

        # The second half runs as a deployment, on a worker.
        shutil.copy(ROOT / "deploy/prefect.yaml", tmp_path)
        for arguments in (
            ("work-pool", "create", "polyscout", "--type", "process"),
            ("--no-prompt", "deploy", "--all"),
            (
                "deployment",
                "run",
                "deployed-campaign/campaign",
                "--param",
                f"file={tmp_path / 'lab.yaml'}",
            ),
        ):
            done = subprocess.run(
                [BIN / "prefect", *arguments], env=env, cwd=tmp_path, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
        stack.enter_context(
            running(
                BIN / "prefect", "worker", "start", "--pool", "polyscout", env=env, cwd=tmp_path
            )
        )
        wait_for(lambda: len(polyscout.query("FROM round_ends")) or time.sleep(1), 300)
        registry = f"{settings['MLFLOW_TRACKING_URI']}/api/2.0/mlflow/registered-models"
        champion = f"{registry}/alias?name=stiffness&alias=champion"
        assert httpx.get(champion).json()["model_version"]["version"] == "2"
        flow_run = polyscout.query("FROM rounds")["flow_run_id"].item()
        assert answers(f"{settings['PREFECT_API_URL']}/flow_runs/{flow_run}")
    assert not list((tmp_path / "workspace").rglob("*flow.db"))
    assert not (tmp_path / "workspace/prefect").exists()
