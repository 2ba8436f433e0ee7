"""One scan of one package, from its entries to its findings."""

from collections.abc import Iterator

from msgspec import Struct

from pipkg.base.concurrency import in_halves
from pipkg.package.findings import (
    Compatibility,
    Gap,
    Registration,
    Scan,
    TerminalCall,
    Use,
    Violation,
)
from pipkg.package.host_modules import package_of
from pipkg.package.manifest import Manifest
from pipkg.package.scan import vocabulary as known
from pipkg.package.scan.budget import SECONDS_PER_BYTE
from pipkg.package.scan.modules import Imports, Modules
from pipkg.package.scan.recorder import Found, Recorder
from pipkg.package.scan.resolution import is_code
from pipkg.package.scan.startup import Obstacle, load_failures, obstacles_in
from pipkg.package.scan.tracing import Tracer
from pipkg.package.scan.values import Values
from pipkg.package.tree import Tree

# Tracing this much takes a few times as long as starting a second process.
TRACE_APART_BYTES = 96 * 1024


class _Share(Struct):
    """What tracing some of the modules came to."""

    found: Found
    obstacles: list[Obstacle]
    flaws: set[Gap]
    walked: set[str]
    failures: dict[str, str]
    pi_has_strayed: bool


class Analysis:
    """With `whole`, a module that is parsed at all is parsed to its end."""

    def __init__(
        self, tree: Tree, extensions: list[str], manifests: list[Manifest], whole: bool = False
    ) -> None:
        self.extensions = extensions
        self.modules = modules = Modules(tree, list(filter(is_code, extensions)), manifests, whole)
        self.values = Values(modules)
        self.found = Found()
        recorder = Recorder(self.found, self.values, Values(modules, nearby=True))
        self._tracer = Tracer(modules, self.values, recorder.hear)
        sizes = {p: len(each.data) for p, each in modules.sources.items() if p in modules.notable}
        self._shares = in_halves(self._trace, sizes, TRACE_APART_BYTES)
        for share in self._shares:
            self.found.add(share.found)
            modules.walked |= share.walked
            modules.failures |= share.failures
        if any(share.pi_has_strayed for share in self._shares):
            for word, form in known.STRAY_CALLS.items():
                for path in modules.matching(form):
                    self._tracer.trace_strays(path, word)

    def scan(self, not_covered: list[str]) -> Scan:
        found, modules = self.found, self.modules
        registering = {path for path, *_ in found.registrations}
        reach = {entry: modules.reached([entry], registering) for entry in modules.entries}
        registrations = [
            Registration(kind, name, path, line, [e for e in reach if path in reach[e]])
            for path, line, kind, name in found.registrations
        ]
        flaws = modules.flaws().union(*(share.flaws for share in self._shares))
        gaps = found.gaps.union(
            (gap for gap in flaws if gap.path in modules.walked),
            (Gap(reason, path, None) for path, reason in modules.failures.items()),
            (Gap("is not a script", path, None) for path in self.extensions if not is_code(path)),
        )
        return Scan(
            compatibility=self._compatibility(),
            registrations=sorted(registrations, key=_place),
            uses=sorted(found.uses, key=_place),
            terminal_calls=sorted(found.terminal_calls, key=_place),
            gaps=sorted(gaps, key=_place),
            not_covered=not_covered,
        )

    def violations(self) -> Iterator[Violation]:
        obstacles = [obstacle for share in self._shares for obstacle in share.obstacles]
        return load_failures(self.modules, obstacles)

    def _trace(self, paths: list[str]) -> _Share:
        modules = self.modules
        obstacles: list[Obstacle] = []
        for path in modules.walk(modules.entries, set(paths)):
            notable = modules.notable_imports(path)
            self._record_imports(path, notable)
            self._tracer.trace(path)
            outline = modules.outline(path)
            obstacles += obstacles_in(outline, notable)
            if path not in modules.failures and not outline.gaps:
                modules.budget.clock.extend(len(outline.source.data) * SECONDS_PER_BYTE)
        return _Share(
            self.found,
            obstacles,
            modules.flaws(),
            modules.walked,
            modules.failures,
            self._tracer.pi_has_strayed,
        )

    def _record_imports(self, path: str, imports: Imports) -> None:
        found = self.found
        for item, (kind, name) in imports:
            if kind == "node" or self.modules.is_kept(item, path) is False:
                continue
            if package_of(name) in known.RAW_PACKAGES:
                call = TerminalCall(package_of(name), known.RAW_REPLACEMENT, path, item.line)
                found.terminal_calls.add(call)
            if name.endswith((".node", ".wasm")) or name == "bun:ffi":
                found.uses.add(Use("native", "import", name, path, item.line))
            elif name.startswith("data:"):
                found.uses.add(Use("eval", "import", None, path, item.line))
            if item.specifier is None or name.startswith("data:"):
                found.gaps.add(Gap("imports a computed module", path, item.line))
            elif kind != "dependency":
                reason = f"imports `{name[:100]}`, which the scan cannot follow"
                found.gaps.add(Gap(reason, path, item.line))

    def _compatibility(self) -> Compatibility:
        found = self.found
        if any(call.replacement == known.RAW_REPLACEMENT for call in found.terminal_calls):
            return "incompatible"
        informative = {path for path, *_ in found.registrations}
        for path in self.extensions:
            if not is_code(path) or path in self.modules.failures:
                return "unverified"
            outline = self.modules.outline(path)
            if outline.is_cut_short or (outline.gaps and path not in informative):
                return "unverified"
        if not found.terminal_calls:
            return "compatible"
        works_anywhere = any(
            kind not in ("flag", "shortcut") for _, _, kind, _ in found.registrations
        ) or any(value in (*known.DIALOGS, "ui.notify") for value, *_ in found.calls)
        return "degraded" if works_anywhere else "incompatible"


def _place(finding: Registration | Use | TerminalCall | Gap) -> tuple[str, int, str]:
    return finding.path, finding.line or 0, repr(finding)
