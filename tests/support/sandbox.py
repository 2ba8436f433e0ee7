"""A scratch machine: its own home, Pi, pipkg and project, with no way to a public host."""

import json
import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

from scripts import toolchain
from tests.support import pi, terminal
from tests.support.git import IDENTITY
from tests.support.server import closed_url

TIMEOUT = 180


@dataclass
class Result:
    command: list[str]
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def __str__(self):
        heading = f"$ {shlex.join(self.command)}\nexit {self.code}"
        return f"{heading}\n--- stdout\n{self.out}\n--- stderr\n{self.err}"

    def expect(self, code):
        __tracebackhide__ = True
        assert code in (None, self.code), f"expected exit {code}\n{self}"
        assert "Traceback (most recent call last)" not in self.err, str(self)
        return self


class Sandbox:
    """Methods that run a program take `cwd` (default: the project) and `env` (None unsets)."""

    def __init__(self, root):
        self.root = root.resolve()
        self.home = self.root / "home"
        self.agent = self.home / ".pi" / "agent"
        self.pipkg_home = self.home / ".pi" / "pipkg-home"
        self.project = self.root / "project"
        self.tmp = self.root / "tmp"
        for folder in (self.home, self.project, self.tmp):
            folder.mkdir(parents=True, exist_ok=True)
        programs = [sysconfig.get_path("scripts"), toolchain.node().parent, toolchain.pi().parent]
        system = [Path(shutil.which("git")).parent, os.defpath]
        inherited = ("SYSTEMROOT", "COMSPEC", "PATHEXT")
        self.env = {name: os.environ[name] for name in inherited if name in os.environ} | {
            "PATH": os.pathsep.join(map(str, programs + system)),
            "LANG": "C.UTF-8",
            **self._places(),
            "PIPKG_REGISTRY": f"{closed_url()}/index.json",
            "GITHUB_API_URL": closed_url(),
            "npm_config_registry": f"{closed_url()}/",
            "npm_config_update_notifier": "false",
            "GIT_CONFIG_NOSYSTEM": "1",
            "PI_SKIP_VERSION_CHECK": "1",
            "PI_TELEMETRY": "0",
        }
        self.route_github(closed_url())
        self.run("git", "init", "--quiet", "--template=")

    def _places(self):
        places = dict.fromkeys(["HOME", "USERPROFILE"], self.home)
        places |= dict.fromkeys(["TMPDIR", "TEMP", "TMP"], self.tmp)
        places |= {"PI_CODING_AGENT_DIR": self.agent, "PIPKG_HOME": self.pipkg_home}
        return {name: str(path) for name, path in places.items()}

    def route_github(self, url):
        """Write a ~/.gitconfig that sends git to `url` for every address on github.com."""
        self._github = url
        prefixes = ["https://github.com/", "ssh://git@github.com/", "git@github.com:"]
        lines = [
            f"[user]\nname = {IDENTITY['user.name']}\nemail = {IDENTITY['user.email']}",
            "[init]\ndefaultBranch = main",
            f'[url "{url}/"]',
            *(f"insteadOf = {prefix}" for prefix in prefixes),
        ]
        (self.home / ".gitconfig").write_text("\n".join(lines) + "\n")

    def pipkg(self, *args, **options):
        __tracebackhide__ = True
        return self.run("pipkg", *args, **options)

    def run(self, program, *args, code=0, cwd=None, env=None, input=""):
        """Run to the end, and assert the exit code (None: any) and that there is no traceback."""
        __tracebackhide__ = True
        with self.start(program, *args, cwd=cwd, env=env, stdin=subprocess.PIPE) as process:
            try:
                out, err = process.communicate(input, timeout=TIMEOUT)
            finally:
                process.kill()
        return Result(process.args, process.returncode, out, err).expect(code)

    def start(self, program, *args, cwd=None, env=None, **popen):
        """Start without waiting, for races and kills. The caller must see the process end."""
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        return subprocess.Popen(
            self._command(program, args),
            cwd=cwd or self.project,
            env=self._environment(program, env),
            encoding="utf-8",
            **streams | popen,
        )

    def terminal(self, *args, answers=(), code=0, cwd=None, env=None):
        r"""Run pipkg on a terminal, typing each answer ("\x03" is Ctrl-C) when it asks.

        A terminal mixes the two streams, so `out` and `err` both hold the whole screen.
        """
        __tracebackhide__ = True
        command = self._command("pipkg", args)
        env = self._environment("pipkg", {"TERM": "xterm"} | (env or {}))
        status, screen = terminal.converse(command, answers, cwd or self.project, env, TIMEOUT)
        return Result(command, status, screen, screen).expect(code)

    def pi(self, *args, version=toolchain.PI_VERSION, cwd=None, env=None, approve=True):
        """Assert that real Pi starts, and return what it loaded.

        With `approve=False` the project counts only if Pi's own records trust it.
        """
        __tracebackhide__ = True
        args = [*pi.ARGUMENTS, *(["-a"] if approve else []), *args]
        result = self.run(toolchain.pi(version), *args, cwd=cwd, env=env, input=pi.REQUESTS)
        return pi.read_answers(result)

    def _command(self, program, args):
        found = shutil.which(program, path=self.env["PATH"])
        assert found, f"{program} is not on the sandbox's PATH"
        return [str(part) for part in (found, *args)]

    def _environment(self, program, changes):
        # This keeps Pi from the network at start-up. An explicit `pi install` still works.
        offline = {"PI_OFFLINE": "1"} if Path(program).stem == "pi" else {}
        merged = self.env | offline | (changes or {})
        return {name: str(value) for name, value in merged.items() if value is not None}

    def scope(self, local=False):
        return self.project / ".pi" if local else self.agent

    def settings_path(self, local=False):
        return self.scope(local) / "settings.json"

    def settings(self, local=False):
        path = self.settings_path(local)
        return json.loads(path.read_bytes()) if path.exists() else {}

    def write_settings(self, settings, local=False):
        """Write a dict as JSON, or text or bytes as they are."""
        text = json.dumps(settings, indent=2) if isinstance(settings, dict) else settings
        self.scope(local).mkdir(parents=True, exist_ok=True)
        self.settings_path(local).write_bytes(text.encode() if isinstance(text, str) else text)

    def trust(self, project=None):
        """Record in Pi's trust.json that the user trusts the project."""
        path = self.agent / "trust.json"
        decisions = json.loads(path.read_bytes()) if path.exists() else {}
        self.agent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(decisions | {str(project or self.project): True}))

    def snapshot(self):
        """The bytes of each file and the target of each link in both scopes.

        Pi writes files of its own when it starts, so take and compare snapshots with no `pi()`
        between them.
        """
        found = {}
        for scope in (self.scope(), self.scope(local=True)):
            for parent, folders, files in os.walk(scope):
                for path in (Path(parent, name) for name in folders + files):
                    key = path.relative_to(self.root).as_posix()
                    if path.is_symlink():
                        found[key] = os.readlink(path)
                    elif path.is_file():
                        found[key] = path.read_bytes()
        return found

    def other_machine(self):
        """A teammate: the same servers, the project's files that git would carry, an empty home."""
        other = Sandbox(Path(tempfile.mkdtemp(prefix="machine-", dir=self.root)))
        other.env = self.env | other._places()
        other.route_github(self._github)
        listing = self.run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        for name in filter(None, listing.out.split("\0")):
            (other.project / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.project / name, other.project / name, follow_symlinks=False)
        return other
