"""A model's card and plots in the user's unit. Those that are kept with the model never change."""

from pathlib import Path

from polyscout.models.trained import load_model, read_info
from polyscout.models.training_set import TrainingSet, scored_rows
from polyscout.settings import digest
from polyscout.store.changes import source_credits
from polyscout.store.workspace import Location, Workspace


def card_folder(folder: Path, unit: str | None = None, *, workspace: Location = None) -> Path:
    """Where `card.html`, `parity.png` and `calibration.png` are, for the model in `folder`."""
    info, opened = read_info(folder), Workspace.open(workspace)
    shown = info.shown(unit)
    hides_basis = info.level_basis is None and info.basis == "simulated"  # An older card does.
    # An outdated model cannot be explained again.
    if not (shown.converts or hides_basis) or info.outdated:
        return folder
    redrawn = opened.folder("reports", f"card-{folder.name}-{digest(shown.symbol)}")
    if not (redrawn / "card.html").exists():
        from polyscout.interpret.card import write_card

        model, training = load_model(folder), TrainingSet.load(folder)
        write_card(redrawn, model, training, scored_rows(folder), source_credits(opened), shown)
    return redrawn
