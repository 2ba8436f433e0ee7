"""The one rule engine: everything that can be said about a tree without running it."""

from pipkg.package import rules
from pipkg.package.findings import PiFinds, Report, Resources, Violation
from pipkg.package.host_modules import PI_ITSELF
from pipkg.package.manifest import Manifest, governing_manifests, read_manifest
from pipkg.package.patterns import TooComplex
from pipkg.package.resources import Finder, discover
from pipkg.package.scan import scan_package
from pipkg.package.tree import Tree


def inspect_tree(tree: Tree) -> Report:
    violations = [*rules.check_size(tree), *rules.check_paths(tree), *rules.check_links(tree.links)]
    if not tree.whole:
        return Report(None, len(tree.files), tree.size, violations)

    root, finder = read_manifest(tree), Finder(tree)
    resources = Resources()
    pi_finds: PiFinds = "always"
    try:
        resources, pi_finds = discover(finder, root)
    except TooComplex as error:
        violations.append(Violation("manifest", root.path, error.message, error.hint))
    else:
        if not root.problem:
            violations += rules.check_resources(tree, resources)

    governing = governing_manifests(tree, resources.extensions)
    for manifest in {m.path: m for m in [*governing, *finder.nested.values()]}.values():
        violations += rules.check_manifest(manifest)
    for manifest in governing:
        violations += rules.check_declarations(manifest)

    scan, load_failures = scan_package(tree, resources, governing)
    peers = Manifest(root.table("peerDependencies"))
    return Report(
        digest=tree.digest,
        files=len(tree.files),
        bytes=tree.size,
        violations=sorted(map(_encodable, violations + load_failures), key=lambda v: v.rule),
        name=root.text("name"),
        version=root.text("version"),
        description=root.text("description"),
        pi_range=next(filter(None, map(peers.text, PI_ITSELF)), None),
        resources=resources,
        pi_finds=pi_finds,
        scan=scan,
    )


def _encodable(violation: Violation) -> Violation:
    """JSON can spell half a character, which no UTF-8 file or terminal can hold."""
    message = violation.message.encode(errors="backslashreplace").decode()
    return Violation(violation.rule, violation.path, message, violation.fix)
