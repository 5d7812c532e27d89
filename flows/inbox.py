"""Taking in the inbox."""

from dataclasses import dataclass, field

from polyscout.errors import PolyscoutError
from polyscout.flows.ingest import ingest_flow
from polyscout.store import inbox
from polyscout.store.measurements import IngestReport
from polyscout.store.revisions import Intent
from polyscout.store.workspace import Workspace


@dataclass
class Intake:
    ingested: list[IngestReport] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)  # Files that are still being written.
    broken: dict[str, str] = field(default_factory=dict)  # With the reason.


def take_in(workspace: Workspace) -> Intake:
    with workspace.lock("inbox"):
        ready, unfinished = inbox.arrivals(workspace)
        intake = Intake(unfinished=unfinished)
        for arrival in ready:
            try:
                _take(workspace, arrival, intake)
            except (PolyscoutError, PermissionError, FileNotFoundError, IsADirectoryError) as error:
                intake.broken[arrival.name] = str(error)
    return intake


def _take(workspace: Workspace, arrival: inbox.Arrival, intake: Intake) -> None:
    """A file that was only touched is not read again: that would bring back what was retracted."""
    delivery = inbox.Delivery.of(arrival)
    if delivery.content != arrival.last_content:
        with inbox.opened(workspace, arrival, delivery) as (table, measured):
            if delivery.cut and arrival.last_content:
                # The row that is left out may be stored, and must not count as deleted.
                planned = ingest_flow(workspace, table, measured, Intent(dry_run=True))
                if any(report.withdrawn for report in planned):
                    intake.unfinished.append(arrival.name)
                    return
            intake.ingested += ingest_flow(workspace, table, measured, Intent())
    inbox.mark_seen(workspace, arrival, delivery)
