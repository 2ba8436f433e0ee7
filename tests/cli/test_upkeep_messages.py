"""What a user and a team read while they keep packages up to date."""

from tests.cli.test_messages import replay
from tests.manage.test_sync import merge_branches, pull
from tests.support.builders import extension, package, write_files
from tests.support.scenes import listed, tamper, tooled


def test_a_yanked_release(box, registry):
    for version in ("1.0.0", "1.1.0"):
        registry.publish("acme/demo", package("demo", version))
    box.pipkg("install", "registry:acme/demo")
    registry.yank("acme/demo", "1.1.0", "会删除文件。")
    replay(
        box,
        """
        $ pipkg outdated
        Name       Current  Update  Allowed  Latest  Status
        acme/demo  1.1.0    -       1.0.0    1.0.0   yanked
        acme/demo: 1.1.0 was yanked: 会删除文件。 `pipkg install registry:acme/demo`
          takes the best release that is left.
        $ pipkg list
        Global packages
        Name       Version  Source              State
        acme/demo  1.1.0    registry:acme/demo  yanked
        `pipkg list -v` shows what each one registers and can do, with file and line.
        $ pipkg doctor
        yanked  acme/demo 1.1.0 was yanked: 会删除文件。
          hint: `pipkg install registry:acme/demo` takes the best release that is left.
        [exit 1]
        $ pipkg audit
        yanked  acme/demo 1.1.0 was yanked: 会删除文件。
          hint: `pipkg install registry:acme/demo` takes the best release that is left.
        [exit 1]
        """,
    )


def test_a_rollback_to_a_yanked_release(box, registry):
    for version in ("1.0.0", "1.1.0"):
        registry.publish("acme/demo", package("demo", version))
    box.pipkg("install", "registry:acme/demo")
    registry.yank("acme/demo", "1.1.0")
    box.pipkg("install", "registry:acme/demo")
    replay(
        box,
        """
        $ pipkg rollback acme/demo
        error: this machine has no earlier version of acme/demo that is not yanked
          1.1.0 was yanked: It deletes files
          hint: Name one with `pipkg install SOURCE@VERSION`, or switch it off with
                `pipkg disable acme/demo`.
        [exit 1]
        $ pipkg rollback
        error: no package was named
          hint: None has an earlier version here. `pipkg disable NAME` switches one off.
        [exit 2]
        """,
    )


def test_a_package_with_no_release_left(box, npm, registry):
    registry.publish("acme/demo", package("demo"))
    box.pipkg("install", "registry:acme/demo", npm.publish(package("old")))
    registry.yank("acme/demo", "1.0.0")
    npm.deprecate("old", "1.0.0", "Use new!")
    replay(
        box,
        """
        $ pipkg outdated
        Name       Current  Update  Allowed  Latest  Status
        acme/demo  1.0.0    -       -        -       yanked
        old        1.0.0    -       1.0.0    1.0.0   deprecated
        acme/demo: 1.0.0 was yanked: It deletes files. No better release is left;
          `pipkg remove acme/demo` drops it.
        old: 1.0.0 is deprecated: Use new!
        $ pipkg audit -q
        yanked  acme/demo 1.0.0 was yanked: It deletes files
          hint: No better release is left; `pipkg remove acme/demo` drops it.
        deprecated  old 1.0.0 is deprecated: Use new!
          hint: No better release is left; `pipkg remove old` drops it.
        [exit 1]
        $ pipkg info acme/demos
        error: acme/demos is not installed
          hint: Did you mean `acme/demo`? `pipkg list` shows what is. For the registry's
                package, run `pipkg info registry:acme/demos`.
        [exit 1]
        $ pipkg info alice/thing
        error: `alice/thing` is not a source, and no such path exists
          hint: Did you mean `registry:alice/thing` or `github:alice/thing`?
        [exit 1]
        """,
    )


def test_a_release_that_would_stop_pi(box, npm):
    npm.publish(package("demo"))
    box.pipkg("install", "npm:demo")
    npm.publish(package("demo", "1.1.0", {"index.ts": 'import "gone";\n' + extension()}))
    replay(
        box,
        """
        $ pipkg update
        error: demo 1.1.0 breaks the packaging rules: unresolved-import
          unresolved-import  index.ts: line 1: `gone` is not Node's, Pi's or listed
            under `dependencies`, so Pi would not start
            fix: Bundle it with `pipkg pack --bundle`, or import it only where it is
            needed.
          hint: demo stays at 1.0.0; `pipkg install npm:demo@1.0.0` pins it, so that
                `update` stops trying. Its author must fix that release. Only to force
                it in: `pipkg install npm:demo --allow unresolved-import`
        [exit 1]
        """,
    )


def test_doctor_on_code_that_may_not_load(box):
    box.pipkg("install", write_files(box.project / "fine", package("fine")))
    broken = package("demo", files={"index.ts": "export default function (pi) {\n  if (\n"})
    box.pipkg("install", write_files(box.project / "demo", broken))
    replay(
        box,
        """
        $ pipkg doctor
        broken  demo 1.0.0 (6f528fd) seems to have a syntax error at index.ts:2, so Pi
          may not start
          hint: Switch it off with `pipkg disable demo`, or drop it with
                `pipkg remove demo`.
        [exit 1]
        $ pipkg doctor demo
        demo 1.0.0 (6f528fd), in the global scope
        broken  demo 1.0.0 (6f528fd) seems to have a syntax error at index.ts:2, so Pi
          may not start
          hint: Switch it off with `pipkg disable demo`, or drop it with
                `pipkg remove demo`.
        [exit 1]
        $ pipkg doctor fine
        fine 1.0.0 (3654934), in the global scope
        Found nothing wrong with it, without running it. If it does stop Pi:
        Switch it off with `pipkg disable fine`, or drop it with `pipkg remove fine`.
        $ pipkg doctor pipkg/fine/index.ts
        fine 1.0.0 (3654934), in the global scope
        Switch it off with `pipkg disable fine`, or drop it with `pipkg remove fine`.
        $ pipkg doctor dmeo
        error: dmeo is not installed
          hint: Did you mean `demo`? `pipkg list` shows what is.
        [exit 1]
        $ pipkg disable demo
        Disabled demo
        A running Pi needs /reload to see this.
        $ pipkg doctor demo
        demo 1.0.0 (6f528fd), in the global scope
        It is off until you run `pipkg enable demo`.
        """,
    )


def test_a_damaged_file_has_one_remedy(box):
    box.pipkg("install", write_files(box.project / "demo", package("demo")))
    tamper(listed(box, "demo")["path"] + "/index.ts")
    replay(
        box,
        """
        $ pipkg doctor
        drift  demo: changed files in the store
          hint: Run `pipkg audit --fix`.
        [exit 1]
        $ pipkg audit
        changed  demo has changed files: index.ts
          hint: Run `pipkg audit --fix`.
        [exit 1]
        $ pipkg sync --check
        error: drift in demo: changed files in the store
          hint: Run `pipkg audit --fix`.
        [exit 1]
        """,
    )


def test_a_fresh_clone(box, npm):
    box.pipkg("install", "-l", npm.publish(package("demo")))
    replay(
        box.other_machine(),
        """
        $ pipkg list
        Project packages
        Name  Version  Source          State
        demo  1.0.0    npm:demo@1.0.0  not installed
        `pipkg list -v` shows what each one registers and can do, with file and line.
        warning: not installed on this machine yet: demo
          hint: Run `pipkg sync -l`.
        $ pipkg doctor
        missing  demo: not installed on this machine
          hint: Run `pipkg sync -l`.
        untrusted  Pi does not trust this project, and so ignores its packages
          hint: Start `pi` here, and choose Trust.
        [exit 1]
        $ pipkg sync --dry-run
        Would install demo 1.0.0 in this project
        $ pipkg sync
        Installed demo 1.0.0 in this project
        A running Pi needs /reload to see this.
        warning: Pi does not trust this project yet, and until then ignores its packages
          hint: Start `pi` here once and choose Trust; `pi -a` trusts it for one run.
        $ pipkg disable demo
        Only this project has demo, so this edits the team's .pi/settings.json.
        Disabled demo in this project
        A running Pi needs /reload to see this.
        warning: Pi does not trust this project yet, and until then ignores its packages
          hint: Start `pi` here once and choose Trust; `pi -a` trusts it for one run.
        """,
    )


def test_a_pull(box, npm):
    npm.publish(package("demo"))
    box.pipkg("install", "-l", "npm:demo")
    teammate = box.other_machine()
    teammate.pipkg("sync")
    npm.publish(tooled("demo", "1.1.0", body='pi.exec("git", ["status"]);'))
    box.pipkg("update", "-y")
    pull(teammate, box)
    replay(
        teammate,
        """
        $ pipkg sync --dry-run
        demo 1.0.0 → 1.1.0 gains:
          capability      exec index.ts:6: git
          tool            probe index.ts:5
        Would change demo 1.0.0 → 1.1.0 in this project
        $ pipkg sync
        demo 1.0.0 → 1.1.0 gains:
          capability      exec index.ts:6: git
          tool            probe index.ts:5
        Changed demo 1.0.0 → 1.1.0 in this project
        A running Pi needs /reload to see this.
        $ pipkg rollback
        error: no package was named
          hint: Last updated: demo 1.1.0. `pipkg rollback -l demo` undoes that.
        [exit 2]
        """,
    )


def test_a_package_that_both_branches_changed(box, npm):
    merge_branches(box, npm, [package("demo")], package("demo", "1.2.0"), package("demo", "1.1.0"))
    replay(
        box,
        """
        $ pipkg sync --merge
        error: both branches changed demo, in different ways
          demo: 1.2.0 in HEAD, 1.1.0 on the other side
          hint: Choose with `pipkg sync --merge --prefer ours` (HEAD) or
                `--prefer theirs`. Every other change of both sides is kept.
        [exit 1]
        $ pipkg sync --merge --prefer theirs --dry-run
        Would merge .pi/pipkg.lock
          from the other side: demo (1.1.0, not 1.2.0)
        Would change demo 1.2.0 → 1.1.0 in this project
        $ pipkg sync --merge --prefer theirs
        Merged .pi/pipkg.lock
          from the other side: demo (1.1.0, not 1.2.0)
        Mark the conflict as resolved with `git add .pi/pipkg.lock`.
        Changed demo 1.2.0 → 1.1.0 in this project
        A running Pi needs /reload to see this.
        """,
    )


def test_importing_what_needs_a_waiver(box, npm):
    sources = [
        npm.publish(package("plain")),
        npm.publish(package("demo", scripts={"prepare": "x"})),
    ]
    box.write_settings({"packages": sources})
    replay(
        box,
        """
        $ pipkg import --dry-run
        Would ask to waive install-script for demo 1.0.0
        Would import plain 1.0.0
        Would import demo 1.0.0
        Pinned as Pi had them, so that `update` leaves them: plain, demo.
        $ pipkg import -y -q
        error: left to Pi: demo 1.0.0 breaks the packaging rules: install-script
          install-script  package.json: `scripts.prepare` is an install script: `x`
          hint: To import it anyway: `pipkg import demo --allow install-script`
        [exit 1]
        $ pipkg import
        demo 1.0.0 needs these packaging rules waived:
          install-script  installs without running the script
                          package.json: `scripts.prepare` is an install script: `x`
        Waive them, and import it? No leaves it to Pi. [y/N]\x20
        Left npm:demo@1.0.0 to Pi.
        [exit 1]
        """,
    )


def test_ejecting_beside_a_global_copy(box, npm):
    source = npm.publish(package("demo"))
    box.pipkg("install", source)
    box.pipkg("install", "-l", source)
    box.trust()
    replay(
        box,
        """
        $ pipkg eject -l
        This hands 1 package back to Pi:
          demo as npm:demo@1.0.0
        The entries are pinned to today's versions, so `pi update` will not move them.
          Pi installs them itself when it next starts, and runs their install scripts.
        Eject? [y/N]\x20
        Nothing was ejected.
        [exit 1]
        $ pipkg eject -l -y
        Ejected demo 1.0.0 in this project (as npm:demo@1.0.0)
        Disabled demo in this project (the global copy)
        A running Pi needs /reload to see this.
        The entries are pinned to today's versions, so `pi update` will not move them.
          Pi installs them itself when it next starts, and runs their install scripts.
        ./pipkg/.mask stays in .pi/settings.json, or Pi would load your global demo here
          as well. Teammates need no pipkg for it. To be rid of it, run
          `pipkg disable demo` and then `pipkg enable -l demo`.
        """,
    )
