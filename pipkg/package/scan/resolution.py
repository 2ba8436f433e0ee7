"""Where an import leads, by the rules of Pi's loader (jiti, then Node)."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal

from pipkg.package.host_modules import PI_PACKAGES, PI_SPECIFIERS, package_of
from pipkg.package.manifest import Manifest, read_manifest
from pipkg.package.scan.vocabulary import word_set
from pipkg.package.tree import Tree

# The second item is a path in the tree for `code` and `asset`, and otherwise the module's name.
Target = tuple[Literal["code", "asset", "node", "pi", "dependency", "missing"], str]

CODE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".mtsx", ".ctsx")
_NODE_MODULES = word_set(
    "assert assert/strict async_hooks buffer child_process cluster console constants crypto dgram "
    "diagnostics_channel dns dns/promises domain events fs fs/promises http http2 https inspector "
    "inspector/promises module net os path path/posix path/win32 perf_hooks process punycode "
    "querystring readline readline/promises repl stream stream/consumers stream/promises "
    "stream/web string_decoder sys timers timers/promises tls trace_events tty url util "
    "util/types v8 vm wasi worker_threads zlib _http_agent _http_client _http_common "
    "_http_incoming _http_outgoing _http_server _stream_duplex _stream_passthrough "
    "_stream_readable _stream_transform _stream_wrap _stream_writable _tls_common _tls_wrap"
)
_CONDITIONS = ("node", "import", "require", "module-sync", "default")


class Resolver:
    def __init__(self, tree: Tree, manifests: list[Manifest]) -> None:
        self._tree = tree
        self._installed = {posixpath.dirname(each.path): each for each in manifests}
        self._manifests = dict(self._installed)
        self._known: dict[tuple[str, str], Target] = {}

    def resolve(self, specifier: str, importer: str) -> Target:
        key = specifier, importer.rpartition("/")[0]
        if key not in self._known:
            self._known[key] = self._search(*key) or ("missing", specifier)
        return self._known[key]

    def _search(self, specifier: str, folder: str) -> Target | None:
        if specifier.startswith(("./", "../")) or specifier in (".", ".."):
            return self._relative(specifier, folder)
        if specifier.startswith("#"):
            return self._mapped(specifier, folder, "imports")
        return self._bare(specifier, folder)

    def _relative(self, specifier: str, folder: str) -> Target | None:
        path = posixpath.normpath(f"{folder or '.'}/{specifier}")
        for candidate in self._candidates("" if path == "." else path, specifier.endswith("/")):
            if candidate in self._tree.files:
                return "code" if is_code(candidate) else "asset", candidate
        if re.search("[?#%]", specifier):
            from urllib.parse import unquote

            plain = unquote(re.split("[?#]", specifier)[0])
            return self._relative(plain, folder) if "%" not in plain else None
        return None

    def _candidates(self, path: str, folder_only: bool) -> Iterator[str]:
        if not folder_only:
            yield path
            yield from (path + suffix for suffix in CODE_SUFFIXES)
        if path in self._tree.folders:
            yield from (posixpath.join(path, "index" + suffix) for suffix in CODE_SUFFIXES)
            if main := self._manifest(path).text("main"):
                main = posixpath.normpath(posixpath.join(path, main))
                yield from (main + end for end in ("", *CODE_SUFFIXES, "/index.js", "/index.ts"))
            yield from (posixpath.join(path, name) for name in ("index.json", "index.node"))
        stem, _, suffix = path.rpartition(".")
        if suffix in ("js", "mjs", "cjs", "jsx"):
            yield f"{stem}.{suffix.replace('j', 't')}"
        yield from (path + ".json", path + ".node")

    def _bare(self, specifier: str, folder: str) -> Target | None:
        if specifier.startswith("node:") or specifier in _NODE_MODULES:
            return "node", specifier.removeprefix("node:")
        if specifier in PI_SPECIFIERS:
            return "pi", specifier
        name = package_of(specifier)
        if not name:
            return None
        if self._manifest(self._package_folder(folder)).text("name") == name and (
            own := self._mapped("." + specifier[len(name) :], folder, "exports")
        ):
            return own
        for above in _upwards(folder):
            vendored = posixpath.join(above, "node_modules", name)
            if vendored in self._tree or vendored + ".js" in self._tree:
                return "dependency", name
            manifest = self._installed.get(above)
            if manifest and name not in PI_PACKAGES and _installs(manifest, name):
                return "dependency", name
        return None

    def _mapped(self, key: str, folder: str, field: str) -> Target | None:
        """Follow the `imports` or `exports` table of the nearest package.json."""
        folder = self._package_folder(folder)
        table = self._manifest(folder).data.get(field)
        if not isinstance(table, dict) or not any(name.startswith((".", "#")) for name in table):
            table = {".": table}
        matched, value = "", table.get(key)
        if key not in table:
            for pattern in sorted(table, key=lambda name: (name.find("*"), len(name))):
                before, star, after = pattern.partition("*")
                if star and key.startswith(before) and key[len(before) :].endswith(after):
                    matched, value = key[len(before) : len(key) - len(after)], table[pattern]
        pending = [value]
        while pending:
            value = pending.pop()
            if isinstance(value, dict):
                pending += [value[name] for name in reversed(value) if name in _CONDITIONS]
            elif isinstance(value, list):
                pending += reversed(value)
            elif isinstance(value, str):
                value = value.replace("*", matched, 4)
                if value.startswith("./"):
                    found = self._relative(value, folder)
                else:
                    found = self._bare(value, folder) if field == "imports" else None
                if found:
                    return found
        return None

    def _package_folder(self, folder: str) -> str:
        files = self._tree.files
        return next((above for above in _upwards(folder) if f"{above}/package.json" in files), "")

    def _manifest(self, folder: str) -> Manifest:
        if folder not in self._manifests:
            self._manifests[folder] = read_manifest(self._tree, folder)
        return self._manifests[folder]


def is_code(path: str) -> bool:
    return path.endswith(CODE_SUFFIXES) or "." not in path.rpartition("/")[2]


def _installs(manifest: Manifest, name: str) -> bool:
    """Optional dependencies come only with real ones. An unreadable manifest may list anything."""
    dependencies = manifest.table("dependencies")
    optional = manifest.table("optionalDependencies") if dependencies else {}
    return bool(manifest.problem) or name in dependencies or name in optional


def _upwards(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]
    yield ""
