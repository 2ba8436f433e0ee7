"""The native programs that pipkg pins, offered by a test's own npm registry."""

import tempfile
from pathlib import Path

import httpx

from pipkg.author.programs import this_platform
from scripts import toolchain
from tests.support.builders import bare_name, package
from tests.support.corpus import caching_mirror


def offer_program(npm, program):
    """Publish the real tarball for this platform, so that the pinned hash is put to the test."""
    name = program.prefix + this_platform()
    file = f"{bare_name(name)}-{program.version}.tgz"

    def download(folder):
        with (
            toolchain.locked("corpus"),
            tempfile.TemporaryDirectory() as scratch,
            caching_mirror(Path(scratch)) as mirror,
        ):
            response = httpx.get(f"{mirror.url}/{name}/-/{file}", trust_env=False, timeout=300)
        (folder / file).write_bytes(response.raise_for_status().content)

    folder = toolchain.provide(f"pinned-{program.name}", f"{name}@{program.version}", download)
    npm.publish(package(name, program.version), data=(folder / file).read_bytes())
