"""What an author reads on the way to a release."""

import sys

import pytest

from tests.cli.test_messages import replay
from tests.support.builders import extension, package, write_files

PI = "@earendil-works/pi-coding-agent"


def test_checking_and_publishing(world, box):
    tidy = {"keywords": ["pi-package"], "peerDependencies": {PI: "*"}}
    write_files(box.project / "demo", world.files(license=None, **tidy))
    replay(
        box,
        """
        $ pipkg check ./demo --publish -q
        1 warning
          registry-field  package.json: the package has no licence. Add `license` to
            package.json, or publish with an option such as `--license MIT`.
        """,
    )
    about = tidy | {"description": "Keeps a list of things to do, and shows it as a board. " * 2}
    write_files(box.project / "demo", world.files(**about))
    replay(
        box,
        """
        $ pipkg publish demo -y
        alice/demo 1.0.0
          description     Keeps a list of things to do, and shows it as a board. Keeps a
                          list of things to do, and shows it as a board.
          owners          alice
          licence         MIT
          keywords        pi-package
          registry        acme/registry (public)
          uploads to      https://github.com/Alice/demo-dist (a new public repository)
          pull request    Add alice/demo 1.0.0
        Public files (2 files, 562 B)
            198 B  index.ts
            364 B  package.json
        Opened pull request #1 to publish alice/demo 1.0.0
        https://github.com/acme/registry/pull/1
        Once that is merged: `pipkg install registry:alice/demo`.
        """,
    )
    world.merge()
    write_files(box.project / "demo", world.files("1.1.0", license="ISC", **about))
    replay(
        box,
        """
        $ pipkg publish demo --dry-run
        alice/demo 1.1.0
          last version    1.0.0
          licence         ISC (was MIT)
          registry        acme/registry (public)
          uploads to      https://github.com/Alice/demo-dist (public)
          pull request    Release alice/demo 1.1.0
        Public files (2 files, 562 B)
            198 B  index.ts
            364 B  package.json
        Nothing was sent, as this is a dry run.
        """,
    )
    whole = box.terminal("publish", "demo", "--dry-run", "-v", env={"NO_COLOR": "1"}).out
    entry = whole.partition("Entry")[2].splitlines()[1:-1]
    assert '"version": "1.0.0"' in whole
    assert all(line.startswith("  ") and len(line) <= 80 for line in entry)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_verifying(box):
    box.pipkg("init", "dusk", "--kind", "theme")
    body = 'pi.registerCommand("go", { handler: async () => { throw Error("no"); } });'
    write_files(box.project / "demo", package("demo", files={"index.ts": extension(body=body)}))
    replay(
        box,
        """
        $ pipkg verify ./dusk -q
        dusk 0.1.0
          runtime_rpc      unknown  a theme does not show over RPC
          tui              passed   Pi starts in a terminal and offers 1 theme
          security         unknown  Pi does not isolate it; capabilities: none found
          With no extension, these stay unknown: source_contract, typecheck,
            registration, model_path
        No level failed (1 passed, 6 unknown)
        $ pipkg verify ./demo --only tui --run go -q
        demo 1.0.0
          tui              failed   Pi starts in a terminal, but /go failed there
            /go: Extension "command:go" error: no
        Failed: tui
        [exit 1]
        """,
    )
