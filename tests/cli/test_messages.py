"""Messages are interface: a change to one shows here, as the user would read it."""

import re
import shlex
import textwrap

import pytest

from pipkg.cli.console import width_of
from pipkg.cli.main import COMMANDS, load_command
from tests.support.builders import Link, extension, package
from tests.support.scenes import tooled

SCREEN = {"NO_COLOR": "1"}


def replay(box, transcript):
    """Run each `$ pipkg` line on an 80-column terminal, and compare all that it shows."""
    expected = textwrap.dedent(transcript).strip()
    shown = []
    for command in re.findall(r"^\$ pipkg (.*)", expected, re.MULTILINE):
        result = box.terminal(*command.split(), env=SCREEN, code=None)
        screen = re.sub(r".*\r\x1b\[K", "", result.out.replace("\r\n", "\n"))
        shown += [
            f"$ pipkg {command}",
            screen.rstrip(),
            *[f"[exit {result.code}]"] * bool(result.code),
        ]
    actual = "\n".join(shown).replace(str(box.home), "~").replace(str(box.project), ".")
    assert actual == expected, f"\n{actual}"


def test_the_life_of_a_package(box, npm):
    npm.publish(package("demo"))
    replay(
        box,
        """
        $ pipkg install npm:demo -l -y
        demo 1.0.0 from npm:demo
          released        30 days ago
          size            2 files, 301 B
          extensions      index.ts
          commands        /demo index.ts:4
          capabilities    none found
          piwin           compatible (in a host with no terminal)
          A scan informs and is no sandbox: extensions run with all your rights.
        Installed demo 1.0.0 in this project
        A running Pi needs /reload to see this.
        Commit .pi/settings.json and .pi/pipkg.lock; teammates run `pipkg sync`.
        warning: Pi does not trust this project yet, and until then ignores its packages
          hint: Start `pi` here once and choose Trust; `pi -a` trusts it for one run.
        """,
    )
    npm.publish(tooled("demo", "1.1.0", body='pi.exec("git", ["status"]);'))
    replay(
        box,
        """
        $ pipkg outdated
        Name  Scope    Current  Update  Allowed  Latest  Status
        demo  project  1.0.0    1.1.0   1.1.0    1.1.0   outdated
        $ pipkg update -y
        demo 1.0.0 → 1.1.0 gains:
          capability      exec index.ts:6: git
          tool            probe index.ts:5
        Updated demo 1.0.0 → 1.1.0 in this project
        A running Pi needs /reload to see this. `pipkg rollback NAME` goes back.
        $ pipkg list
        Project packages
        Name  Version  Source
        demo  1.1.0    npm:demo
          capabilities: exec
        `pipkg list -v` shows what each one registers and can do, with file and line.
        $ pipkg list -v
        Project packages
        Name  Version  Source
        demo  1.1.0    npm:demo
          tools           probe index.ts:5
          commands        /demo index.ts:4
          capabilities    exec index.ts:6: git
          piwin           compatible (in a host with no terminal)
        `pipkg info -v NAME` shows every finding. A scan informs and is no sandbox:
        extensions run with all your rights.
        $ pipkg rollback demo
        Only this project has demo, so this edits the team's .pi/pipkg.lock.
        Rolled back demo 1.1.0 → 1.0.0 in this project
        A running Pi needs /reload to see this.
        $ pipkg update
        demo: 1.1.0 was rolled back; `pipkg install -l npm:demo` takes it.
        Nothing was updated.
        $ pipkg remove demo
        Only this project has demo, so this edits the team's settings and lockfile.
        Removed demo 1.0.0 in this project
        A running Pi needs /reload to see this.
        """,
    )


def test_refusals_and_mistakes(box, npm):
    npm.publish(package("demo"))
    npm.publish(package("needy", files={"AGENTS.md": Link("a")}, dependencies={"a": "1"}))
    box.pipkg("install", "npm:demo")
    replay(
        box,
        """
        $ pipkg install npm:needy -y
        error: needy 1.0.0 breaks the packaging rules: dependencies, symlink
          dependencies  package.json: `dependencies` lists a
            fix: Bundle them with `pipkg pack --bundle`; list Pi's modules as peers.
          symlink  AGENTS.md: is a symbolic link
            fix: Replace it with a copy.
          hint: To install it anyway, running no script:
                `pipkg install npm:needy --allow dependencies,symlink`
        [exit 1]
        $ pipkg install needy
        error: `needy` is not a source, and no such path exists
          hint: Did you mean `npm:needy`? `pipkg search` also looks in the registry.
        [exit 1]
        $ pipkg install npm:needy --allow manifest
        error: `manifest` cannot be waived
          hint: These can be waived: dependencies, install-script, symlink,
                node-modules, too-large, too-many-files, unresolved-import,
                broken-module, no-factory.
        [exit 2]
        $ pipkg instal
        error: `instal` is not a pipkg command
          hint: Did you mean `install`? See `pipkg --help`.
        [exit 2]
        $ pipkg update --dryrun
        error: unrecognized arguments: --dryrun
          hint: Did you mean `--dry-run`? See `pipkg update --help`.
        [exit 2]
        $ pipkg disable dmeo
        error: dmeo is not installed
          hint: Did you mean `demo`? `pipkg list` shows what is.
        [exit 1]
        """,
    )


def test_chinese_text_is_aligned_and_cut_at_the_edge(box, registry):
    registry.publish(
        "acme/watch", package("watch"), description="用 /watch 看视频：按时间抽取关键帧，" * 5
    )
    registry.publish("acme/watchdog", package("watchdog"), description="A short one")
    replay(
        box,
        """
        $ pipkg search watch --from registry
        Source                  Version  Description
        registry:acme/watch     1.0.0    用 /watch 看视频：按时间抽取关键帧，用 /watch …
        registry:acme/watchdog  1.0.0    A short one
        """,
    )
    lines = box.terminal("info", "registry:acme/watch", env=SCREEN).out.splitlines()
    assert all(width_of(line) <= 80 or " " not in line[18:] for line in lines)


def test_colour_is_for_terminals_and_quiet_is_quiet(box, npm):
    source = npm.publish(package("demo"))
    assert "\x1b[" in box.terminal("install", source, "-y").out
    assert "\x1b[" not in box.terminal("list", env=SCREEN).out
    piped = box.pipkg("install", source)
    assert (piped.out, "\x1b" in piped.err) == ("", False)
    assert box.pipkg("install", source, "-q").err == ""


def test_a_package_s_text_cannot_drive_the_terminal(box, npm):
    hostile = "\x1b]0;x\x07\x9b2J\u202e\r\nInstalled"
    files = package(
        "demo",
        files={"index.ts": extension([hostile])},
        description=hostile,
        keywords=["pi-package"],
    )
    npm.publish(files)
    npm.deprecate("demo", "1.0.0", hostile)
    for words in (
        "install npm:demo",
        "info demo",
        "check npm:demo",
        "search demo --from npm",
        "audit",
        "outdated",
        "info demo --json",
    ):
        result = box.pipkg(*words.split(), code=None)
        assert all(line.isprintable() for line in (result.out + result.err).split("\n")), words
        assert "\\x1b" in result.out + result.err or "\\u001b" in result.out, words


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_the_screen_and_its_examples_parse(command):
    module, parser = load_command(command)
    assert max(map(width_of, parser.format_help().splitlines())) <= 80
    examples = re.findall(rf"pipkg {command}\b([^#|)\n]*)", module.EXAMPLES)
    assert examples
    for example in examples:
        parser.parse(shlex.split(example))
