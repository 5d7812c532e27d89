import re
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import openpyxl
import polars as pl
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from support import TINY, toy_table

import polyscout
from polyscout import PolyscoutError
from polyscout.api import browse
from polyscout.chem.notation import stored_material
from polyscout.md.presets import configure
from polyscout.store.batches import batch_under_way
from polyscout.store.simulations import Simulation

EVIL = "![x](http://127.0.0.1:9/x.png) <img src=x onerror=alert(1)>"
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
in_a_browser = pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")


def test_candidates_are_filtered_best_first(copy_of_trained):
    library = ["*CCc1ccc(*)cc1", "*c1ccc(CC*)cc1", "*COC*", "*CCS*", "*Oc1ccc(*)cc1"]
    screen_id = polyscout.screen("stiffness", library).screen_id

    def found(minimize=False, **view):
        return browse.candidates(screen_id, browse.View(**view), 9, minimize=minimize)[0][
            "smiles"
        ].to_list()

    assert found(low=6) == [library[4], library[0]]
    assert found(substructure="O", minimize=True) == [library[2], library[4]]
    assert found(max_sa_score=0.5) == []
    with pytest.raises(PolyscoutError, match="no SMARTS"):
        found(substructure="C((")


def test_a_batch_shows_as_queued_until_it_ends(workspace):
    plans = [
        Simulation(*configure("chain-tc", "quick", {}), stored_material(s), s)
        for s in ("*CC*", "*CO*")
    ]
    with batch_under_way(workspace, plans), workspace.lock(plans[0].simulation_id):
        assert browse.simulations()["smiles", "status"].rows() == [
            ("*CC*", "running"),
            ("*CO*", "queued"),
        ]
    assert browse.simulations().is_empty()


@contextmanager
def browsing(workspace):
    """A function that opens a page. Afterwards, no other host has been contacted."""
    with polyscout.open_dashboard(workspace=workspace) as services, sync_playwright() as playwright:
        home, asked = services.addresses["dashboard"], []
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.on("request", lambda request: asked.append(request.url))
        expect.set_options(timeout=120_000)

        def visit(path):
            if page.url.startswith(home):
                expect(page.get_by_test_id("stException")).to_have_count(0, timeout=1)
            page.goto(f"{home}/{path}")
            return page

        yield visit
        visit("")
        assert {urlsplit(url).netloc for url in asked if url.startswith("http")} == {
            urlsplit(home).netloc
        }
        connections = psutil.Process(services.processes["dashboard"].pid).net_connections()
        assert {end.ip for each in connections for end in (each.laddr, each.raddr) if end} == {
            "127.0.0.1"
        }
        browser.close()


@pytest.mark.slow
@in_a_browser
def test_an_empty_workspace_leads_to_a_first_model(workspace, tmp_path):
    toy_table(30).vstack(pl.DataFrame({"smiles": EVIL, "stiffness": 1.0})).write_csv(
        tmp_path / "lab.csv"
    )
    with browsing(workspace) as visit:
        for path in ("", "material", "models", "predict", "data"):
            expect(visit(path).get_by_text("This workspace is empty")).to_be_visible()
        page = visit("data")
        page.locator("input[type=file]").set_input_files(tmp_path / "lab.csv")
        for name, answer in (
            (EVIL, "has no column"),
            ("stiffness", "30 measurements of stiffness can be read; 1 rows"),
        ):
            page.get_by_label("Property name").fill(name)
            page.get_by_label("Property name").press("Enter")
            expect(page.get_by_text(answer)).to_be_visible()
        assert polyscout.status().data.is_empty()
        page.get_by_role("button", name="Ingest").click()
        expect(page.get_by_text("Added 30 measurements")).to_be_visible()
        page.get_by_role("button", name="Train a model").click()
        expect(page.get_by_text("Version 1 has")).to_be_visible()


@pytest.mark.slow
@pytest.mark.xdist_group("demo")
@in_a_browser
def test_every_page_of_the_demo(demo, workspace, tmp_path):
    shutil.copytree(demo.root, workspace.root, dirs_exist_ok=True)
    picks = browse.campaign_progress("demo").picks
    assert picks["round"].sort().to_list() == [1, 1, 2, 2]
    assert picks["verified"].count() >= 2
    polyscout.simulate(
        "chain-tc",
        ["*CCO*"],
        preset="quick",
        settings=TINY,
        lammps="sh -c 'echo ERROR: Lost atoms'",
    )
    polyscout.chemical_map("chain_tc")
    with browsing(workspace) as visit:
        page = visit("")
        expect(page.get_by_text("2 of 2")).to_be_visible()
        expect(page.get_by_alt_text("Structure")).to_have_count(4)
        expect(page.get_by_test_id("stImageContainer")).to_have_count(4)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV").click()
        assert pl.read_csv(download.value.path())["smiles"].equals(picks["smiles"])

        page.get_by_text("All screened candidates").click()
        expect(page.get_by_alt_text("Structure")).to_have_count(12)
        page.get_by_label("Substructure (SMARTS)").fill("s")
        page.get_by_label("Substructure (SMARTS)").press("Enter")
        expect(
            page.locator("a[href^=material]").filter(has_not_text=re.compile(r"\*\S*s"))
        ).to_have_count(0)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download xlsx").click()
        download.value.save_as(tmp_path / "hits.xlsx")
        rows = list(openpyxl.load_workbook(tmp_path / "hits.xlsx").active.values)
        assert len(rows) > 100
        assert all("s" in row[1] for row in rows[1:])

        page = visit(f"material?material={picks['material_id'][0]}")
        for text in (
            "Predicted: Chain thermal conductivity",
            "Nearest training materials",
            "profile",
            "Lineage",
            "Why the model",
        ):
            expect(page.get_by_text(text).first).to_be_visible()
        expect(page.get_by_test_id("stImageContainer")).to_have_count(4)

        with polyscout.card("chain_tc").open("a") as card:
            card.write("<p id='planted'>idle</p><script>planted.textContent = 'ran'</script>")
        frame = visit("models").frame_locator("iframe")
        expect(frame.get_by_text("Worst misses")).to_be_attached()
        expect(frame.locator("#planted")).to_have_text("idle")

        frame = visit("data").frame_locator("iframe")
        frame.locator("circle").last.hover(force=True)
        expect(frame.locator("#drawing line").first).to_be_attached()

        page = visit("predict")
        page.get_by_label("SMILES, one on each line").fill(f"*CC*\n{EVIL}")
        page.get_by_role("button", name="Predict").click()
        expect(page.get_by_text("row 2:").first).to_be_visible()
        expect(page.get_by_alt_text("Structure")).to_have_count(1)

        expect(visit("simulations").get_by_test_id("stCode")).to_contain_text("Lost atoms")
