import re
import tomllib

import polars as pl
import pytest
from support import ROOT, succeeded, toy_table


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    inside = [path.parent.relative_to(ROOT) for path in ROOT.glob("polyscout/**/__init__.py")]
    mapped = ["polyscout.flows", "polyscout.store", "polyscout.tasks"]
    assert sorted(listed) == sorted([".".join(path.parts) for path in inside] + mapped)


@pytest.mark.slow
@pytest.mark.xdist_group("demo")
def test_the_demo_runs_from_a_wheel_and_stays_on_loopback(demo):
    assert "report.html" in demo.said.splitlines()[-1]
    addresses = set(re.findall(r'inet_(?:addr|pton)\([^"]*"([^"]+)"', demo.network_calls))
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1"}


@pytest.mark.slow
@pytest.mark.xdist_group("demo")
def test_the_main_job_runs_from_a_wheel(installed, workspace, tmp_path):
    toy_table(30).write_csv(tmp_path / "lab.csv")
    for command in (
        "ingest lab.csv --property stiffness",
        "train stiffness",
        "screen stiffness lab.csv --top 5 -o hits.csv",
    ):
        succeeded(installed, *command.split(), cwd=tmp_path)
    assert pl.read_csv(tmp_path / "hits.csv")["rank"].to_list() == [1, 2, 3, 4, 5]
