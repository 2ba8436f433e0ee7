import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipkg.base.errors import PipkgError
from pipkg.sources.model import GitSource, LocalSource, NpmSource, Pin
from pipkg.sources.parse import parse_source, source_of

CWD = Path("/nowhere/project")
TOOLS = "git:github.com/example/tools"
# What people mean by the strings that Pi misreads: the source's text, then any subdirectory.
MEANT = {
    "npm:example-tools@": "npm:example-tools",
    "npm:alias@npm:example-tools@1.2.3": "npm:example-tools@1.2.3",
    " npm:example-tools": "npm:example-tools",
    "NPM:example-tools": "npm:example-tools",
    f"{TOOLS}#v1": f"{TOOLS}@v1",
    f"{TOOLS}@": TOOLS,
    f"{TOOLS}/sub/dir": f"{TOOLS} sub/dir",
    "git:github.com/Example/Tools": "git:github.com/Example/Tools",
    "git:example/tools": TOOLS,
    "git:github:example/tools": TOOLS,
    "git:git.example.com/team/tools#v1": "git:git.example.com/team/tools@v1",
    "git:git.example.com/tools": "git:git.example.com/tools",
    "git:localhost:3000/team/tools": "git:https://localhost:3000/team/tools",
    "git:myhost/team/tools": "git:https://myhost/team/tools",
    "git:deploy@git.example.com:team/tools": "git:deploy@git.example.com:team/tools",
    "git:file:///srv/repos/tools.git": "git:file:///srv/repos/tools.git",
    "git:/srv/repos/tools": "git:file:///srv/repos/tools",
    "https://github.com/example/tools/tree/main/packages/a": f"{TOOLS}@main packages/a",
    "https://gitlab.com/a/b/c/-/tree/v1/d": "git:gitlab.com/a/b/c@v1 d",
    "https://git.example.com/team/tools/": "git:git.example.com/team/tools",
    "https://git.example.com/team/tools.git#v1": "git:https://git.example.com/team/tools.git@v1",
    "https://git.example.com:8443/team/tools.git@v1": "git:https://git.example.com:8443/team/tools.git@v1",
    "http://localhost:3000/team/tools.git@v1": "git:http://localhost:3000/team/tools.git@v1",
    "ssh://git@git.example.com:2222/team/tools.git@v1": "git:ssh://git@git.example.com:2222/team/tools.git@v1",
    "https://example.com/tools": "git:example.com/tools",
    "https://example.com/dl/tools-1.2.3.tgz": "https://example.com/dl/tools-1.2.3.tgz",
    "https://me:secret@example.com/dl/a.tgz?key=secret": "https://example.com/dl/a.tgz",
    "https://me:secret@github.com/example/tools": TOOLS,
    "HTTPS://github.com/example/tools": TOOLS,
    "git://github.com/example/tools.git": TOOLS,
    "git://git.example.com/team/tools.git": "git:git://git.example.com/team/tools.git",
    "git+https://github.com/example/tools.git": TOOLS,
    "git+ssh://git@github.com:example/tools.git#v1": "git:git@github.com:example/tools.git@v1",
    "git@github.com:example/tools.git": "git:git@github.com:example/tools.git",
    "github:example/tools": TOOLS,
    "gitlab:example/tools": "git:gitlab.com/example/tools",
    "github.com/example/tools": TOOLS,
    "registry:Alice/Ext@1.0": "registry:alice/ext@1.0",
    "https://www.npmjs.com/package/@a/b/v/1.0.0?activeTab=code": "npm:@a/b@1.0.0",
    "file:../tools": "/nowhere/tools",
    "$HOME/tools": "/home/user/tools",
}
REFUSED = {
    "": "not a source",
    "npm:": "npm:NAME",
    "npm:../x": "npm:NAME",
    "npm:a@../../b": "no valid version",
    "git:git.example.com/team/../tools": "plain repository path",
    "git:github.com/a/b@--upload-pack=x": "no valid branch",
    "git:github.com/a/b@main:refs/heads/x": "no valid branch",
    "git:-oProxyCommand=x/a/b": "not a git address",
    "ssh://-oProxyCommand=x@host/a/b": "user name",
    "git:git@host:-a/b": "plain repository path",
    "git:ext::sh -c x": "not a git address",
    "example-tools": "Did you mean `npm:example-tools`",
    "@example/tools": "Did you mean `npm:@example/tools`",
    "pipkg:example-tools@1.2.3": "Did you mean `npm:example-tools@1.2.3`",
    "alice/ext": "Did you mean `registry:alice/ext` or `github:alice/ext`",
    "builtin:mcp": "pi config",
}


@pytest.fixture(autouse=True)
def _home(monkeypatch):
    monkeypatch.setenv("HOME", "/home/user")


@pytest.mark.parametrize("text", MEANT)
def test_what_people_mean(text):
    source = parse_source(text, CWD)
    assert f"{source.text} {getattr(source, 'subdir', None) or ''}".strip() == MEANT[text]


@pytest.mark.parametrize("text", REFUSED)
def test_what_is_refused(text):
    with pytest.raises(PipkgError) as refusal:
        parse_source(text, CWD)
    assert REFUSED[text] in f"{refusal.value.message} {refusal.value.hint}"


def test_every_other_recorded_string_is_read_as_pi_reads_it(shared_data):
    recorded = json.loads((shared_data / "pi-source-specs.json").read_bytes())
    cases = [case for case in recorded["cases"] if case["spec"] not in MEANT | REFUSED]
    assert len(cases) > 40
    for case in cases:
        source, pi = (
            parse_source(case["spec"], Path(recorded["context"]["agent_dir"])),
            case["parsed"],
        )
        assert source.identity == case["identity"], case["spec"]
        assert getattr(source, "ref", None) == pi.get("ref"), case["spec"]
        assert getattr(source, "wanted", "") == pi.get("version", ""), case["spec"]


PIECES = [
    *"@/:#.-~%?\\ +",
    "npm:",
    "git:",
    "https://",
    "ssh://",
    "git@",
    "github.com",
    "a.b/",
    "x/",
    "y",
    ".git",
    "/tree/",
    "..",
    "file://",
    "registry:",
    "%2f",
    "é",
    "80",
]


@given(
    st.lists(st.sampled_from(PIECES), max_size=8).map("".join),
    st.sampled_from(["", "git:", "npm:a", "https://a.b/c", "git@a.b:c", "github:a/b"]),
)
def test_any_text_is_refused_or_has_a_stable_spelling_that_is_no_option(tail, head):
    with contextlib.suppress(PipkgError):
        source = parse_source(head + tail, CWD)
        subdir = source.subdir if isinstance(source, GitSource) else None
        try:
            again = source_of(Pin(source=source.text, subdir=subdir))
        except PipkgError as error:
            raise AssertionError(source.text) from error
        assert (again.text, again.identity) == (source.text, source.identity)
        if not isinstance(source, LocalSource | NpmSource):
            assert not any(
                str(getattr(source, f, "")).startswith("-") for f in ("url", "ref", "host")
            )
