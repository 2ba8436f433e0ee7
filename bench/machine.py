"""A sandbox whose user manages packages with one tool: pipkg, or Pi on one of its back ends."""

import sys
from dataclasses import dataclass
from pathlib import Path

from scripts import toolchain
from tests.support import pi
from tests.support.builders import as_bytes, bare_name, manifest_of
from tests.support.sandbox import Sandbox
from tests.support.server import closed_url

STOPWATCH = Path(__file__).with_name("stopwatch.py")
# Pi has no restore command: it installs missing packages as it starts. This start ends straight
# after that, without loading them and before Pi would fetch its model catalogue.
PI_RESTORE = ["--list-models", "-a", "-ne", "-ns", "-np"]


@dataclass
class Sample:
    seconds: float
    megabytes: float


class Machine(Sandbox):
    def __init__(self, root, program):
        super().__init__(root)
        self.program = program
        self.last = None

    def use_npm(self, url):
        self.env["npm_config_registry"] = f"{url}/"
        # pnpm does not read npm's variables.
        (self.home / ".npmrc").write_text(f"registry={url}/\n")

    def do(self, *args, **options):
        """Run this machine's tool, untimed."""
        return self.run(self.program, *args, **options)

    def timed(self, *args, program=None, **options):
        """Time this machine's tool, keeping its output in `last`."""
        report = self.root / "stopwatch"
        command = [STOPWATCH, report, program or self.program, *args]
        self.last = self.run(sys.executable, "-I", "-S", *command, **options)
        seconds, peak = map(float, report.read_text().split())
        return Sample(seconds, peak / 1e6)

    def timed_pi_start(self):
        offline = {"PI_OFFLINE": "1"}
        return self.timed(*pi.ARGUMENTS, program=toolchain.pi(), input=pi.REQUESTS, env=offline)

    def enabled(self, local=False):
        """The folder that Pi would load for each enabled package, by its package.json name."""
        sources = []
        for entry in self.settings(local).get("packages", []):
            if isinstance(entry, str):
                sources.append(entry)
            elif entry.get("extensions") != []:
                sources.append(entry["source"])
        folders = [self.scope(local) / _place(source) for source in sources]
        manifests = {folder / "package.json": folder for folder in folders}
        return {
            manifest_of({"package.json": path.read_bytes()})["name"]: folder
            for path, folder in manifests.items()
            if path.exists()
        }

    def assert_installed(self, *packages, local=False):
        """settings.json enables each package, and every file of it is in place."""
        enabled = self.enabled(local)
        for files in packages:
            name = manifest_of(files)["name"]
            assert name in enabled, f"{name} is not installed and enabled\n{self.last}"
            for path, content in files.items():
                file = enabled[name] / path
                intact = file.is_file() and file.read_bytes() == as_bytes(content)
                assert intact, f"{file} is missing or different"

    def assert_loads(self, files):
        manifest = manifest_of(files)
        commands = self.pi().commands
        assert commands.get(bare_name(manifest["name"])) == manifest["version"], commands

    def assert_said(self, text):
        assert text in self.last.out + self.last.err, f"expected {text!r}\n{self.last}"


def _place(source):
    """Where Pi looks for a source, from its scope. The benchmark's names have no @scope."""
    kind, _, rest = source.partition(":")
    unpinned = rest.partition("@")[0]
    return {"npm": f"npm/node_modules/{unpinned}", "git": f"git/{unpinned}"}.get(kind, source)


class PipkgMachine(Machine):
    allow_dependencies = ("--allow", "dependencies")

    def stock(self, sources):
        self.do("install", *sources)

    def share_project(self, sources):
        """The files that a team commits to get these packages."""
        self.do("install", "-l", *sources)
        names = (".pi/settings.json", ".pi/pipkg.lock")
        return {name: (self.project / name).read_bytes() for name in names}

    def timed_restore(self):
        return self.timed("sync")


class PiMachine(Machine):
    allow_dependencies = ()

    def __init__(self, root, back_end):
        super().__init__(root, toolchain.pi())
        self.write_settings({"npmCommand": [str(getattr(toolchain, back_end)())]})
        self.env |= {
            # Restoring needs Pi online. No back end may get past loopback meanwhile.
            "HTTPS_PROXY": closed_url(),
            "NO_PROXY": "127.0.0.1",
            "DO_NOT_TRACK": "1",
            "pnpm_config_update_notifier": "false",
        }

    def do(self, *args, **options):
        return super().do(*args, env={"PI_OFFLINE": None}, **options)

    def stock(self, sources):
        self.write_settings(self.settings() | {"packages": sources})
        self.do(*PI_RESTORE)

    def share_project(self, sources):
        self.write_settings({"packages": sources}, local=True)
        return {".pi/settings.json": self.settings_path(local=True).read_bytes()}

    def timed_restore(self):
        return self.timed(*PI_RESTORE)
