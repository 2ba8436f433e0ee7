"""Entries, sources and registry folders for the tests."""

import hashlib
import json
import shutil

from tests.support.builders import write_files

COMMIT = "1" * 40
PROGRAM = 'import { spawn } from "node:child_process";\nspawn("agent", ["--stdio"]);\n'


def entry(id="alice/demo", versions=None, **fields):
    """`versions` maps each version to its commit, newest first."""
    owner, name = id.split("/")
    listed = versions or {"1.0.0": COMMIT}
    return {
        "name": name,
        "owners": [owner],
        "repository": f"https://github.com/{id}",
        "license": "MIT",
        "versions": [{"version": version, "commit": sha} for version, sha in listed.items()],
    } | fields


def yanked(item, version, reason="It deletes files"):
    mark = {"yanked": {"reason": reason}}
    return item | {
        "versions": [v | mark if v["version"] == version else v for v in item["versions"]]
    }


def text_of(item):
    return json.dumps(item, indent=2, ensure_ascii=False) + "\n"


def files_of(entries):
    """Entries by id, as files. None stays None, and text or bytes stay as they are."""
    return {
        f"extensions/{id}.json": text_of(item) if isinstance(item, dict) else item
        for id, item in entries.items()
    }


def backend(**changes):
    """A source that is only a piwin session backend."""
    artifact = {
        "format": "node-esm",
        "entrypoint": "dist/agent.mjs",
        "sha256": hashlib.sha256(PROGRAM.encode()).hexdigest(),
        "byteSize": len(PROGRAM),
    }
    declared = {
        "schemaVersion": 1,
        "id": "agent",
        "description": "Runs an agent",
        "icon": "icon.svg",
        "protocol": "piwin-agent-stdio",
        "protocolVersion": 1,
        "minHostProtocolVersion": 1,
        "platforms": ["linux"],
        "artifact": artifact | changes.pop("artifact", {}),
        "outputDirectories": [],
    }
    return {
        "piwin.json": json.dumps({"sessionBackend": declared | changes}),
        "package.json": json.dumps({"main": "dist/agent.mjs"}),
        "dist/agent.mjs": PROGRAM,
    }


def validate(box, before, changes, *options, author="alice", files=None, settings="", code=0):
    """Run `validate --json` on a registry of the entries `before`, and on it with the changes."""
    base = {"extensions/.gitkeep": "", "registry.toml": settings} | files_of(before)
    head = base | files_of(changes) | (files or {})
    for name, content in (("base", base), ("head", head)):
        shutil.rmtree(box.root / name, ignore_errors=True)
        write_files(box.root / name, {path: c for path, c in content.items() if c is not None})
    folders = ["--base", box.root / "base", "--head", box.root / "head"]
    arguments = [*folders, "--author", author, "--json", *options]
    return box.run("registry-ci", "validate", *arguments, code=code).json


def messages(findings):
    return "\n".join(f"{finding['path']}: {finding['message']}" for finding in findings)
