"""Real npm packages, fetched once from this machine's npm registry and kept under .tools/."""

import subprocess

from scripts import toolchain
from tests.support.npm import Verdaccio


def caching_mirror(folder):
    """A loopback registry that asks the real one only for what it has never seen."""
    command = [toolchain.npm(), "config", "get", "registry"]
    upstream = subprocess.check_output(command, env=toolchain.node_environment(), text=True)
    return Verdaccio(
        folder,
        storage=str(toolchain.TOOLS / "corpus"),
        uplinks={"upstream": {"url": upstream.strip(), "maxage": "365d", "timeout": "120s"}},
        packages={"**": {"access": "$all", "proxy": "upstream"}},
    )
