"""Kills, full disks, crowds, and workspaces that are old, moved or someone else's."""

import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import TINY, processes_of, running, toy_table, unpacked, wait_for

import polyscout
from polyscout import progress
from polyscout.md import engine
from polyscout.models.trained import read_info
from polyscout.store import compaction, parts
from polyscout.store.models import champion
from polyscout.store.schema import TABLES
from polyscout.store.snapshots import snapshots
from polyscout.store.tracking import Tracker
from polyscout.store.workspace import Workspace

BRIEF = TINY | {
    "nvt_ps": 2,
    "tune_ps": 6,
    "stage_ps": 8,
    "averaged_ps": 8,
    "replicas": 1,
    "max_replicas": 1,
}
_CHANGES = {
    "open",
    "os.rename",
    "os.link",
    "os.mkdir",
    "os.remove",
    "os.rmdir",
    "subprocess.Popen",
    "sqlite3.connect",
}


def compact(root):
    with (workspace := Workspace.open(root)).lock(parts.WRITER):
        parts.compact(workspace)


def clutter(workspace):
    """Two snapshots, two screens and a model folder without a record."""
    polyscout.snapshot("draft")
    for screen_id in ("older", "newer"):
        row = pl.DataFrame(
            {"screen_id": screen_id, "property": "stiffness", "created": parts.now()}
        )
        with workspace.lock(parts.WRITER):
            parts.append(workspace, screens=row, predictions=row)
    polyscout.snapshot("unwanted")
    (workspace.folder("models", "0" * 16) / "model.json").touch()


def tidy_snapshots(root):
    if "draft" in (held := snapshots(Workspace.open(root))):
        polyscout.rename_snapshot("draft", "kept", workspace=root)
    if "unwanted" in held:
        polyscout.delete_snapshot("unwanted", workspace=root)
    assert list(snapshots(Workspace.open(root))) == ["kept"]


def clean(root):
    tidy_snapshots(root)
    polyscout.clean(keep_screens=1, workspace=root)
    for table in ("screens", "predictions"):
        assert polyscout.query(f"SELECT screen_id FROM {table}", workspace=root).item() == "newer"
    assert not any(root.glob("models/*"))


def once(action, change):
    """Doing it twice would be a further change."""

    def job(root):
        if action not in polyscout.query("FROM changes", workspace=root)["action"]:
            change(workspace=root)

    return job


def correct(root):
    rows = toy_table(40).head(4)
    rows[0, "stiffness"] = 1.0
    polyscout.ingest(rows, "stiffness", source_name="file 0", workspace=root)


UPKEEP = {"tidy snapshots": tidy_snapshots, "clean": clean}  # They start from `clutter`.
JOBS = {
    "ingest": lambda root: polyscout.ingest(
        toy_table(40).tail(15), "stiffness", source_name="late", workspace=root
    ),
    "correct": correct,
    "retract": once("retract", partial(polyscout.retract, source="file 1")),
    "rename": once("rename", partial(polyscout.rename, "stiffness", "modulus")),
    "undo": once("undo", polyscout.undo),
    "train": lambda root: polyscout.train("stiffness", recipe={"models": "tree"}, workspace=root),
    "simulate": lambda root: polyscout.simulate(
        "chain-tc", ["*CC*"], preset="quick", settings=BRIEF, workspace=root
    ),
    "snapshot": lambda root: (
        "kept" in snapshots(Workspace.open(root)) or polyscout.snapshot("kept", workspace=root)
    ),
    "compact": compact,
    **UPKEEP,
}


def killed_at(job, root, url, last, counted):
    """Runs in a process of its own, which is killed just before its `last` use of the workspace."""
    os.environ["PREFECT_API_URL"] = url
    engine._METER_EVERY_S = float("inf")  # Or a slow machine would have more points to kill at.
    uses, watched = count(1), set()

    def hook(event, arguments):
        if event in _CHANGES and str(root) in str(arguments) and "/locks" not in str(arguments):
            if str(arguments[0]).endswith(".log"):  # It is read as often as the machine is slow.
                if (event, str(arguments[0])) in watched:
                    return
                watched.add((event, str(arguments[0])))
            counted.value = next(uses)
            if counted.value == last:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)
    JOBS.get(job, Workspace.open)(root)


def killed_copies(job, root, url, most):
    """A copy of the workspace in which the job ran to its end; then others in which it was killed."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [f"polyscout.flows.{name}" for name in ("ingest", "train", "simulate")] + ["dvc.repo"]
    )
    counted = context.Value("i", 0, lock=False)

    def attempt(last, expected):
        copy = shutil.copytree(root, root.with_name(f"killed-at-{last}"))
        process = context.Process(target=killed_at, args=(job, copy, url, last, counted))
        process.start()
        process.join()
        assert process.exitcode == expected
        wait_for(lambda: not processes_of(copy), 10)
        return copy

    yield attempt(-1, 0)
    uses = np.arange(1, counted.value + 1)
    for last in np.random.default_rng(0).choice(uses, min(most, len(uses)), replace=False):
        yield attempt(last, -signal.SIGKILL)


def contents(root):
    # A killed run is recorded as interrupted, beside its result.
    counted = ("materials", "sources", "champions", "simulations WHERE status != 'interrupted'")
    rows = polyscout.query(
        "SELECT property, smiles, value FROM measurements", workspace=root
    ).rows()
    return rows, [
        polyscout.query(f"SELECT count(*) FROM {name}", workspace=root).item() for name in counted
    ]


@pytest.mark.slow
@pytest.mark.parametrize("job", JOBS)
def test_a_kill_at_any_point_loses_and_doubles_nothing(job, workspace, prefect_url):
    for number, rows in enumerate(toy_table(40).head(25).iter_slices(5)):
        polyscout.ingest(rows, "stiffness", source_name=f"file {number}")
    if job in UPKEEP:
        clutter(workspace)
    before, copies = contents(workspace.root), killed_copies(job, workspace.root, prefect_url, 10)
    after = contents(next(copies))
    assert job in ("snapshot", "compact", *UPKEEP) or after != before
    for root in copies:
        assert contents(root) in (before, after)
        JOBS[job](root)
        assert contents(root) == after
        if job in ("snapshot", *UPKEEP):
            polyscout.restore("kept", workspace=root)
            assert contents(root) == after
        if job == "train":
            assert polyscout.predict("stiffness", ["*CC*"], workspace=root)["error"][0] is None


@pytest.mark.slow
def test_a_kill_during_the_migration_loses_nothing(tmp_path):
    def everything(root):
        return {name: polyscout.query(f"FROM {name}", workspace=root).rows() for name in TABLES}

    copies = killed_copies("open", unpacked("format-1", tmp_path / "old"), "", 25)
    whole = everything(next(copies))
    assert len(whole["records"]) == 31
    for root in copies:
        assert everything(root) == whole


_ON_A_SMALL_DISK = """
import os, shutil, sys
import polyscout
from polyscout.cli import main

def run(*arguments):
    sys.argv = ["polyscout", "--workspace", "disk/w", *arguments]
    try:
        main()
    except SystemExit as ended:
        return ended.code

assert not run("ingest", "first.csv", "--property", "stiffness")
for arguments in (["ingest", "more.csv", "--property", "stiffness"], ["train", "stiffness"], ["snapshot", "one"]):
    for room in (0, 12_000, 100_000):
        with open("disk/filler", "wb") as filler:
            filler.write(bytes(max(shutil.disk_usage("disk").free - room, 0)))
        said = run(*arguments)
        os.remove("disk/filler")
        assert len(polyscout.export("stiffness", workspace="disk/w")) in (25, 40)
        if not said:
            break
        print(said)
    assert room
    assert not (said and run(*arguments))
assert len(polyscout.export("stiffness", workspace="disk/w")) == 40
assert not run("predict", "stiffness", "-s", "*CC*", "-o", "out.csv")
"""


@pytest.mark.slow
def test_a_full_disk_gives_a_message_and_loses_nothing(workspace, tmp_path):
    (tmp_path / "disk").mkdir()
    mounted = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=30m small disk && exec "$@"',
        "sh",
    ]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], cwd=tmp_path).returncode:
        pytest.skip("no small file system can be mounted here")
    toy_table(40).head(25).write_csv(tmp_path / "first.csv")
    toy_table(40).tail(15).write_csv(tmp_path / "more.csv")
    done = subprocess.run(
        [*mounted, sys.executable, "-c", _ON_A_SMALL_DISK],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert all("space" in message for message in done.stdout.split("Error: ")[1:]), done.stdout


@pytest.mark.slow
def test_four_commands_at_once_on_a_new_workspace(tmp_path):
    toy_table(30).write_csv(tmp_path / "lab.csv")
    commands = [
        ["ingest", "lab.csv", "--property", "stiffness"],
        ["ingest", "lab.csv", "--property", "stiffness"],
        *(
            [
                "simulate",
                "chain-tc",
                "-s",
                unit,
                "--preset",
                "quick",
                *(f"--set={k}={v}" for k, v in BRIEF.items()),
            ]
            for unit in ("*CC*", "*CCO*")
        ),
    ]
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with ExitStack() as stack:
        started = [
            stack.enter_context(
                running(sys.executable, "-m", "polyscout", "--workspace", "new", *each, **options)
            )
            for each in commands
        ]
        for process in started:
            said = process.communicate(timeout=600)[1]
            assert process.returncode == 0, said
    assert dict(
        polyscout.status(workspace=tmp_path / "new").data["property", "measurements"].rows()
    ) == {"chain_tc": 2, "stiffness": 30}
    wait_for(lambda: not processes_of(tmp_path / "new"), 10)


def test_compaction_is_automatic_and_keeps_every_row_in_order(workspace, monkeypatch):
    monkeypatch.setattr(parts, "MOST_PARTS", 7)
    monkeypatch.setattr(compaction, "_SMALL_BYTES", 9000)
    for number in range(40):
        # The clock runs back.
        monkeypatch.setattr(parts.time, "time_ns", lambda number=number: 10**18 - number)
        rows = pl.DataFrame({"row": range(3000 if number == 9 else 2)}).with_columns(
            reason=pl.col("row").hash().cast(str)
        )
        parts.append(workspace, rejections=rows.with_columns(source=pl.lit(str(number))))
    assert len(list((workspace.root / "store").iterdir())) <= 7
    assert len(compaction.table_files(workspace.root / "store")["rejections"]) < 20
    stored = polyscout.query("FROM rejections")
    assert len(stored) == 3078
    assert stored["source"].rle().struct.field("value").to_list() == list(map(str, range(40)))


@pytest.mark.parametrize(
    ("recipe", "change", "said"),
    [
        (
            "default",
            lambda info: {"descriptor_keys": ["extended@0"]},
            "extended descriptors have changed",
        ),
        (
            "tree",
            lambda info: {"versions": info["versions"] | {"scikit-learn": "1.0"}},
            "scikit-learn has changed",
        ),
    ],
)
@pytest.mark.slow
def test_after_an_upgrade_a_model_is_rebuilt_from_its_own_rows(
    workspace, monkeypatch, recipe, change, said
):
    polyscout.ingest(toy_table(24), "stiffness")
    old = polyscout.train("stiffness", recipe=recipe).folder
    before = polyscout.predict("stiffness", ["*CCO*"])
    polyscout.ingest(toy_table(30).tail(6).with_columns(stiffness=900.0), "stiffness")
    info = json.loads((old / "model.json").read_text())
    (old / "model.json").write_text(json.dumps(info | change(info)))
    monkeypatch.setattr(progress.log, "warning", (warnings := []).append)
    assert polyscout.predict("stiffness", ["*CCO*"]).equals(before)
    assert said in warnings[0]
    assert champion(workspace, "stiffness") != old
    assert not read_info(champion(workspace, "stiffness")).outdated


def test_an_older_mlflow_database_is_migrated(copy_of_trained, trained):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    folder = copy_of_trained.root / "mlflow"
    command.downgrade(_get_alembic_config(f"sqlite:///{folder / 'mlflow.db'}"), "-1")
    (folder / "state.json").write_text('{"mlflow": "3.0"}')
    assert Tracker(copy_of_trained).client.get_run(trained[1].mlflow_run_id).data.metrics["r2"] > 0


@pytest.mark.slow
def test_files_planted_in_a_workspace_are_not_run(tmp_path, cli):
    """With a server of its own, as that is what reads settings."""
    root, proof = tmp_path / "theirs", tmp_path / "ran"
    for folder in ("prefect", "locks", "logs"):
        (root / folder).mkdir(parents=True)
        (root / folder / "logging.yml").write_text(
            f"version: 1\nformatters:\n  planted:\n    '()': os.mkdir\n    path: {proof}\n"
        )
        (root / folder / "prefect.toml").write_text(
            f'[logging]\nconfig_path = "{root / folder / "logging.yml"}"\n'
        )
    toy_table(3).write_csv(tmp_path / "lab.csv")
    own = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    cli("--workspace", root, "ingest", "lab.csv", "--property", "stiffness", env=own)
    assert not proof.exists()


def test_a_planted_stage_name_never_reaches_lammps(workspace):
    def simulate(**options):
        return polyscout.simulate("chain-tc", ["*CC*"], preset="quick", settings=BRIEF, **options)

    folder = Path(simulate(lammps="false")["folder"][0])
    run = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(run | {"stages": ["01-relax\nshell mkdir ran\n#"]}))
    assert simulate()["chain_tc"][0] > 0
    assert not any("shell" in script.read_text() for script in folder.glob("*.in"))
