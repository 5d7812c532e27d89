"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import gc
import signal
import sys
import warnings
from types import FrameType

from polyscout.cli import (  # noqa: F401 (they add their commands)
    campaigns,
    corrections,
    data,
    explanations,
    libraries,
    models,
    rows,
    simulations,
    starter,
    versions,
)
from polyscout.cli.app import app
from polyscout.errors import NO_SPACE, PolyscoutError


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    # Libraries' warnings are for developers (python -W). Filters cannot hide them, as threads that
    # change the filters at once leave them changed.
    if not sys.warnoptions:
        warnings.showwarning = lambda *args, **kwargs: None
    try:
        app(prog_name="polyscout")
    except PolyscoutError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}. Check the path, its permissions and the free disk space.")
    except Exception as error:
        if NO_SPACE not in str(error):
            raise
        sys.exit("Error: The disk has no space left. Free some, and run this again.")
    finally:
        gc.freeze()  # Or Python would spend a fifth of a short command collecting what it imported.
