"""Small indexes for the catalogue's tests."""

import hashlib


def version(number="1.0.0", yanked=None, **facts):
    """`facts` are what a scan found; with none, the version was not scanned."""
    listed = {"version": number, "commit": hashlib.sha1(number.encode()).hexdigest()}
    if yanked:
        listed["yanked"] = {"reason": yanked}
    if facts:
        usual = {"digest": "d" * 64, "kinds": ["extensions"], "compatibility": "compatible"}
        listed["pipkg"] = usual | facts
    return listed


def entry(id, *versions, **fields):
    return {
        "id": id,
        "name": "Untitled",
        "owners": [id.partition("/")[0]],
        "repository": f"https://github.com/{id}",
        "license": "MIT",
        "versions": list(versions) or [version()],
        **fields,
    }


def index(*entries, **facts):
    document = {"schemaVersion": 1, "generatedAt": "2026-10-01T00:00:00.000Z"}
    return document | {"extensions": list(entries)} | ({"pipkg": facts} if facts else {})


def numbered(count):
    return [entry(f"alice/tool-{number:03}") for number in range(count)]
