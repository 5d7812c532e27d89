"""The dashboard's server: `python -m polyscout.dashboard HOST PORT`."""

import sys
from importlib import import_module
from pathlib import Path

from streamlit import net_util
from streamlit.web import bootstrap

from polyscout.api.browse import warm_up


def main(host: str, port: int) -> None:
    # Streamlit would ask other hosts for this machine's addresses when a page comes from elsewhere.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    options = {
        "server_address": host,
        "server_port": port,
        "server_headless": True,
        "server_allowedHosts": ["localhost", host] if host == "127.0.0.1" else [],
        "server_fileWatcherType": "none",
        "browser_gatherUsageStats": False,
        "client_toolbarMode": "minimal",
        "client_showErrorLinks": False,
        "global_developmentMode": False,
        "runner_magicEnabled": False,
        "theme_base": "light",
        "theme_primaryColor": "#0072B2",
    }
    bootstrap.load_config_options(options)
    # Streamlit loads these late.
    for module in ("pandas", "pyarrow", "PIL.Image", "streamlit.emojis"):
        import_module(module)
    warm_up()
    bootstrap.run(str(Path(__file__).with_name("polyscout_app.py")), False, [], options)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
