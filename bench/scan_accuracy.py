"""Compares the source scan with what real Pi reports: `python -m bench.scan_accuracy`.

Pi's example extensions are loaded in Pi. For the corpus, if ../shared/data is there, the
names are those recorded from Pi with each package's dependencies installed.
"""

import argparse
import io
import json
import re
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx

from pipkg.base.concurrency import each
from pipkg.package.advice import advise
from pipkg.package.findings import Advice
from pipkg.package.inspection import inspect_tree
from pipkg.package.tree import File, Tree
from pipkg.package.waivers import LOAD_RULES
from scripts import toolchain
from tests.support import pi
from tests.support.builders import integrity
from tests.support.corpus import caching_mirror
from tests.support.sandbox import Sandbox

Names = set[tuple[str, str]]
# A package's name, its files, and its tools and commands if Pi loaded it.
Sample = tuple[str, Tree, Names | None]


@dataclass
class Score:
    loaded: int = 0
    reported: int = 0
    missed: list[str] = field(default_factory=list)
    extra: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    warnings: list[tuple[str, Advice]] = field(default_factory=list)

    @property
    def recall(self) -> float:
        return 1 - len(self.missed) / self.reported


def example_trees() -> dict[Path, Tree]:
    """Each example with only its code and manifest, so that its index file is what loads."""
    trees = {}
    for path in sorted((toolchain.pi_package() / "examples" / "extensions").iterdir()):
        if path.is_dir():
            files = {
                file.relative_to(path).as_posix(): File.of(file.read_bytes())
                for file in path.rglob("*")
                if file.suffix in (".ts", ".js", ".json")
            }
            trees[path / "index.ts"] = Tree(files)
        elif path.suffix == ".ts":
            trees[path] = Tree({path.name: File.of(path.read_bytes())})
    return trees


def examples(box: Sandbox) -> list[Sample]:
    trees = example_trees()

    def load(paths: list[Path]) -> list[Sample]:
        arguments = [*pi.ARGUMENTS, *(part for path in paths for part in ("-e", path))]
        result = box.run(toolchain.pi(), *arguments, input=pi.REQUESTS, code=None)
        if "Failed to load extension" in result.err:
            if len(paths) == 1:
                return [(paths[0].name, trees[paths[0]], None)]
            return load(paths[::2]) + load(paths[1::2])
        loaded = pi.read_answers(result)
        names: dict[Path, Names] = {path: set() for path in paths}
        for kind, listed in (("tool", loaded.tools), ("command", loaded.commands)):
            for name in listed:
                # Pi numbers the commands that two extensions share.
                names[loaded.paths[name]].add((kind, re.sub(r":\d+$", "", name)))
        return [(path.name, trees[path], names[path]) for path in paths]

    # Starting Pi is the cost, so examples share a run unless their tools could clash.
    def is_alone(path: Path) -> bool:
        clashing = rb'createBashTool|createReadTool|name: "read"'
        return "package.json" in trees[path].files or bool(re.search(clashing, path.read_bytes()))

    groups = [[path for path in trees if not is_alone(path)]]
    groups += [[path] for path in trees if is_alone(path)]
    return [sample for samples in each(load, groups, workers=2) for sample in samples]


def corpus(records: Iterable[dict[str, Any]], mirror: str) -> Iterator[Sample]:
    for record in records:
        with httpx.Client(timeout=120, trust_env=False) as client:
            versions = client.get(mirror + record["name"]).json()["versions"]
            data = client.get(versions[record["version"]]["dist"]["tarball"]).content
        assert integrity(data) == record["integrity"]
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            files = {
                member.name.partition("/")[2]: File.of(stream.read())
                for member in archive
                if (stream := archive.extractfile(member))
            }
        names = None
        if seen := record["pi"]:
            prompts = {Path(path).stem for path in record["resources"]["prompts"]}
            commands = {n for n in seen["commands"] if not n.startswith("skill:")} - prompts
            names = {("tool", n) for n in seen["tools"]} | {("command", n) for n in commands}
        yield record["name"], Tree(files), names


def score(samples: Iterable[Sample]) -> Score:
    total = Score()
    for name, tree, reported in samples:
        report = inspect_tree(tree)
        total.warnings += [(name, advice) for advice in advise(tree, report)]
        if reported is None:
            continue
        kinds = ("tool", "command")
        found = {(r.kind, r.name) for r in report.scan.registrations if r.kind in kinds and r.name}
        total.loaded += 1
        total.reported += len(reported)
        total.missed += [f"{name}: {kind} {each}" for kind, each in sorted(reported - found)]
        total.extra += [f"{name}: {kind} {each}" for kind, each in sorted(found - reported)]
        total.refused += [
            f"{name}: {violation.path} {violation.message}"
            for violation in report.violations
            if violation.rule in LOAD_RULES
        ]
    return total


def show(title: str, total: Score, warnings: bool) -> None:
    print(f"{title}: {total.loaded} load, with {total.reported} names; found {total.recall:.1%}")
    for label in ("missed", "extra", "refused"):
        print(f"  {label}: {', '.join(getattr(total, label)) or 'none'}")
    print("  warnings:", dict(Counter(advice.rule for _, advice in total.warnings)))
    for name, advice in total.warnings if warnings else []:
        print(f"    {name} {advice.path}:{advice.line or ''} {advice.rule}: {advice.message}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warnings", action="store_true", help="list every warning")
    warnings = parser.parse_args().warnings
    data = toolchain.ROOT.parent / "shared" / "data" / "npm-corpus.json"
    with tempfile.TemporaryDirectory() as scratch:
        show("Pi's examples", score(examples(Sandbox(Path(scratch, "box")))), warnings)
        if data.exists():
            with toolchain.locked("corpus"), caching_mirror(Path(scratch, "mirror")) as mirror:
                samples = corpus(json.loads(data.read_bytes()), f"{mirror.url}/")
                show("Corpus", score(samples), warnings)


if __name__ == "__main__":
    main()
