"""An odd place to run in gives a message or a result, and never a traceback."""

import pytest

from tests.support.builders import package, write_files


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("pipkg list --json >&-", 0),
        ("pipkg list 2>&-", 0),
        ("pipkg list --json >/dev/full", 1),
        ("mkdir gone && cd gone && rmdir ../gone && pipkg list", 1),
        ("ln -s .pi .pi && pipkg install -l ./demo", 1),
        ("mkdir \"$(printf '\\377')\" && cp -r demo ?/ && cd ? && pipkg install -l ./demo", 1),
        ("PIPKG_REGISTRY=~nobody-here/x pipkg install registry:a/b", 1),
        ("npm_config_prefix=~nobody-here pipkg install npm:a", 1),
    ],
)
def test_odd_surroundings(box, script, status):
    write_files(box.project / "demo", package("demo"))
    box.run("sh", "-c", script, code=status)
