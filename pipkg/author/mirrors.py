"""Package managers' files, which record the registry that the author installs from."""

import posixpath
import re
from collections.abc import Iterator

from pipkg.base.text import some
from pipkg.package.findings import Advice
from pipkg.package.tree import Tree

INSTALLER_FILES = (
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    "bun.lock",
    "bun.lockb",
    "deno.lock",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
)
_PUBLIC = {"registry.npmjs.org", "registry.yarnpkg.com", "github.com", "codeload.github.com"}
_HOST = r"https?://(?:[^/\s\"']{0,300}@)?([\w.:-]{1,260})"
# A download or a registry setting, and not a link to someone's funding page.
_ADDRESS = re.compile(
    rf"(?:resolved|tarball|registry(?:server)?)\"? ?[:= ] ?[\"']?{_HOST}"
    rf"|{_HOST}/[^\s\"':]{{0,500}}\.tgz",
    re.IGNORECASE,
)


def find_mirrors(tree: Tree) -> Iterator[Advice]:
    for path in tree.files:
        if posixpath.basename(path) in INSTALLER_FILES:
            found = _ADDRESS.finditer(tree.read(path).decode(errors="replace"))
            if hosts := sorted({(match[1] or match[2]).lower() for match in found} - _PUBLIC):
                message = (
                    f"names {some(hosts, 3)}, which is not npm's registry. "
                    "Remove or git-ignore the file, or that address is published too."
                )
                yield Advice("registry-address", path, None, message)
