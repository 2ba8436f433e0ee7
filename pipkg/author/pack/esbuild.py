"""Running esbuild so that every module of the package still knows where its own file lies."""

import json
import re
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec import Struct

from pipkg.author.processes import run_tool, scratch_folder
from pipkg.base.errors import PipkgError
from pipkg.package.host_modules import PI_PACKAGES
from pipkg.package.tree import Tree

ENTRY = "index.ts"
# esbuild's name for the module that it is handed, which imports the entries.
JOINING_MODULE = "<stdin>"

# esbuild swaps each way to ask "where am I?" for a marker, and `link` gives the module's answer.
MARKER = "__pipkg_place_"
_PLACES = {
    "import.meta.url": "url",
    "import.meta.filename": "file",
    "import.meta.dirname": "folder",
    "__filename": "file",
    "__dirname": "folder",
}
_ANSWERS = {
    "url": "{url}",
    "file": "__pipkg_fileURLToPath({url})",
    "folder": "__pipkg_dirname(__pipkg_fileURLToPath({url}))",
}
_HELPERS = {
    "__pipkg_dirname": 'import { dirname as __pipkg_dirname } from "node:path";\n',
    "__pipkg_fileURLToPath": 'import { fileURLToPath as __pipkg_fileURLToPath } from "node:url";\n',
}
_HEADER = "// @ts-nocheck\n// Made by `pipkg pack --bundle`. Edit the sources, not this file.\n"
# No `require` is made for CommonJS modules: Pi's loader has one, and only it knows Pi's modules.
_OPTIONS = [
    "--bundle",
    "--format=esm",
    "--platform=node",
    "--target=node22",
    "--charset=utf8",
    "--color=false",
    "--log-level=error",
    "--log-limit=0",
    # Pi reads no tsconfig.json, and takes the older kind of decorators.
    '--tsconfig-raw={"compilerOptions":{"experimentalDecorators":true}}',
    *(f"--define:{name}={MARKER}{kind}" for name, kind in _PLACES.items()),
]
_MISSING = r'\[ERROR\] Could not resolve "([^"./][^"]*)"'


class Reference(Struct, frozen=True):
    """`external` says that it was not folded in. `original` is the specifier as written."""

    path: str
    kind: str
    external: bool = False
    original: str | None = None


class Module(Struct, frozen=True):
    imports: list[Reference]


class Metafile(Struct, frozen=True):
    inputs: dict[str, Module]


class Build(Struct, frozen=True):
    """`sections` are the output in order, each with the path of the module that it came from."""

    modules: dict[str, Module]
    sections: list[tuple[str, str]]

    def link(self, tree: Tree) -> bytes:
        code = "".join(
            _answer_places(text, path if path in tree.files else ENTRY)
            for path, text in self.sections
        )
        helpers = "".join(line for name, line in _HELPERS.items() if name in code)
        return (_HEADER + helpers + code).encode()


def run_esbuild(program: Path, root: Path, entries: list[str]) -> Build:
    external = [*sorted(PI_PACKAGES), "*.node"]
    with scratch_folder() as scratch:
        code, metafile = scratch / "bundle.js", scratch / "meta.json"

        def attempt() -> tuple[int, str]:
            outputs = [f"--outfile={code}", f"--metafile={metafile}"]
            options = [*_OPTIONS, *outputs, *(f"--external:{name}" for name in external)]
            return run_tool([program, *options], root, _joined(entries))

        status, said = attempt()
        # Many packages ask for an optional module only when it is needed.
        if status and (missing := re.findall(_MISSING, said)):
            external += missing
            status, said = attempt()
        if status:
            lines = [line for line in said.splitlines() if line.strip()]
            raise PipkgError(
                "esbuild could not bundle it", "Mend that, and pack again.", lines[:20]
            )
        modules = msgspec.json.decode(metafile.read_bytes(), type=Metafile).inputs
        return Build(modules, _sections(code.read_bytes().decode(), modules))


def _joined(entries: list[str]) -> str:
    """A module whose one factory runs each entry's in turn."""
    paths = [json.dumps(f"./{path}") for path in entries]
    if len(paths) == 1:
        return f"export * from {paths[0]};\nexport {{ default }} from {paths[0]};\n"
    imports = "".join(f"import entry{number} from {path};\n" for number, path in enumerate(paths))
    calls = "".join(f"await entry{number}(pi);\n" for number in range(len(paths)))
    return f"{imports}export default async function (pi) {{\n{calls}}}\n"


def _sections(code: str, modules: dict[str, Module]) -> list[tuple[str, str]]:
    """esbuild puts a comment with a module's path before its code."""
    sections, path, start = [], "", 0
    for comment in re.finditer(r"^// (.+)$", code, re.MULTILINE):
        if comment[1] in modules:
            sections.append((path, code[start : comment.start()]))
            path, start = comment[1], comment.start()
    return [*sections, (path, code[start:])]


def _answer_places(text: str, path: str) -> str:
    url = (
        "import.meta.url" if path == ENTRY else f'new URL("./{quote(path)}", import.meta.url).href'
    )
    return re.sub(MARKER + r"(url|file|folder)", lambda m: _ANSWERS[m[1]].format(url=url), text)
