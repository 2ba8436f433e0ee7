"""The Pi on this machine, and starting it in a home of its own."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from pipkg.author.processes import bare_environment, process_group
from pipkg.author.verify.rpc import PiStopped, Rpc
from pipkg.base.concurrency import Once
from pipkg.base.errors import PipkgError
from pipkg.package.host_modules import PI_ITSELF, PI_SPECIFIERS
from pipkg.package.installed_pi import pi_package_above

INSTALL_HINT = f"Install it with `npm install -g {PI_ITSELF[0]}`."
_PROBES = Path(__file__).with_name("probes")
# `seconds` limits a package's code. Pi alone may take this long on a busy machine.
_SURVEY_SECONDS = 60


class Survey(Struct):
    """What Pi says of itself. `exports` has the names in each module that it provides."""

    version: str
    script: str
    exports: dict[str, list[str]]


class Pi:
    def __init__(self, scratch: Path, seconds: float) -> None:
        self.seconds = seconds
        self._scratch = scratch
        self._surveyed = Once(self._take_survey)

    @cached_property
    def program(self) -> Path:
        if found := shutil.which("pi"):
            return Path(found).absolute()
        raise PipkgError("Pi is not on PATH", INSTALL_HINT)

    def check_starts(self) -> None:
        """Raise if Pi fails with no package too, which is then the machine's fault."""
        self._surveyed(None)

    @property
    def survey(self) -> Survey:
        return self._surveyed(None)

    def _take_survey(self, _: None) -> Survey:
        try:
            with self.rpc("survey", None, sorted(PI_SPECIFIERS), seconds=_SURVEY_SECONDS) as rpc:
                return rpc.probe(Survey)
        except PiStopped as error:
            hint = "See that `pi` starts with an empty home, and that Node is on PATH."
            raise PipkgError(f"{self.program} does not start", hint, error.details) from None

    @cached_property
    def version(self) -> str:
        installed = pi_package_above(self.program)
        return installed[1] if installed else self.survey.version

    @cached_property
    def folder(self) -> Path | None:
        """Pi's npm package. Only Pi itself knows where a launcher script leads."""
        installed = pi_package_above(self.program) or pi_package_above(Path(self.survey.script))
        return installed[0] if installed else None

    def start(
        self, probe: str, package: Path | None, brief: object, words: list[str], **streams: Any
    ) -> AbstractContextManager[subprocess.Popen[bytes]]:
        """Pi with one probe, which is told `brief`, and with `package` installed."""
        command: list[str | Path] = [self.program, "--no-session", "-e", _PROBES / f"{probe}.ts"]
        home = Path(tempfile.mkdtemp(prefix="home-", dir=self._scratch))
        # As on a real machine: extensions often spell out ~/.pi/agent for themselves.
        agent, project, temporary = home / ".pi" / "agent", home / "project", self._scratch / "tmp"
        for folder in (agent, project, temporary):
            folder.mkdir(parents=True, exist_ok=True)
        settings = {"packages": [str(package)] if package else []}
        (agent / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
        env = {
            **bare_environment(),
            **dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(home)),
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)),
            "TERM": "xterm-256color",
            "PI_CODING_AGENT_DIR": str(agent),
            "PI_OFFLINE": "1",
            "PI_SKIP_VERSION_CHECK": "1",
            "PI_TELEMETRY": "0",
            "PIPKG_PROBE": json.dumps(brief),
        }
        return process_group([*command, *words], project, env, **streams)

    @contextmanager
    def rpc(
        self, probe: str, package: Path | None, brief: object = None, seconds: float | None = None
    ) -> Iterator[Rpc]:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self.start(probe, package, brief, ["--mode", "rpc"], **pipes) as process:
            rpc = Rpc(process, seconds or self.seconds)
            yield rpc
            rpc.close()
