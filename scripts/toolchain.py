"""The programs that tests and benchmarks run, each set up under .tools/ on first need.

Every function returns a path and may be called from many processes at once. Run this file to set
up all that the tests use.
"""

import asyncio
import contextlib
import functools
import os
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
WINDOWS = os.name == "nt"

# Tests replace the environment with a sandbox's, which reaches no real registry.
MACHINE_ENVIRONMENT = dict(os.environ)

OLDEST_NODE = (22, 19)
PI_VERSION = os.environ.get("TEST_WITH_PI", "1.11.0")
OLD_PI_VERSION = "0.82.1"


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    """Keep other processes out. SQLite's lock is portable and ends with its process."""
    TOOLS.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(TOOLS / f"{name}.lock", timeout=3600)) as database:
        database.execute("BEGIN EXCLUSIVE")
        yield


def provide(name: str, recipe: str, install: Callable[[Path], object]) -> Path:
    """Return .tools/NAME, first filling it with `install` unless this recipe already has."""
    folder, stamp = TOOLS / name, TOOLS / f"{name}.done"
    with locked(name):
        if not (folder.is_dir() and stamp.is_file() and stamp.read_text() == recipe):
            print(f"Setting up {recipe}", file=sys.stderr, flush=True)
            stamp.unlink(missing_ok=True)
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir()
            install(folder)
            stamp.write_text(recipe)
    return folder


def find(program: str, *folders: Path) -> Path:
    found = shutil.which(program, path=os.pathsep.join(map(str, folders)))
    if found is None:
        raise FileNotFoundError(f"no {program} in {', '.join(map(str, folders))}")
    return Path(found)


def _on_machine(program: str) -> str | None:
    return shutil.which(program, path=MACHINE_ENVIRONMENT["PATH"])


def virtual_environment(folder: Path) -> Path:
    """Make one at `folder` unless it is there, and return where its programs go."""
    programs = folder / ("Scripts" if WINDOWS else "bin")
    if not shutil.which("pip", path=programs):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return programs


def development_environment() -> Path:
    """The programs of .venv: this checkout, editable, with the dev extra."""
    stamp = ROOT / ".venv" / "installed-from.toml"
    wanted = (ROOT / "pyproject.toml").read_bytes()
    with locked("venv"):
        programs = virtual_environment(stamp.parent)
        if not (stamp.is_file() and stamp.read_bytes() == wanted):
            print("Setting up .venv", file=sys.stderr, flush=True)
            pip = [find("python", programs), "-m", "pip"]
            subprocess.run([*pip, "install", "-q", "-e", ".[dev]"], cwd=ROOT, check=True)
            stamp.write_bytes(wanted)
    return programs


def from_conda(program: str, spec: str) -> Path:
    def install(prefix: Path) -> None:
        import rattler

        async def solve_and_install() -> None:
            cache = TOOLS / "conda-cache"
            records = await rattler.solve(
                ["conda-forge"],
                [spec],
                gateway=rattler.Gateway(cache_dir=cache / "repodata"),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            await rattler.install(records, prefix, cache / "packages", show_progress=False)

        asyncio.run(solve_and_install())

    prefix = provide(program, spec, install)
    return find(program, prefix / "bin", prefix, prefix / "Library" / "bin")


def from_npm(name: str, *specs: str) -> Path:
    """Install exact versions, running none of their scripts, and return their node_modules."""

    def install(prefix: Path) -> None:
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        command = [str(npm()), "install", "--prefix", str(prefix), *flags, *specs]
        subprocess.run(command, env=node_environment(), stdout=subprocess.DEVNULL, check=True)

    return provide(name, " ".join(specs), install) / "node_modules"


@functools.cache
def node() -> Path:
    """The system's Node if it is new enough for Pi and comes with npm, else conda-forge's."""
    system = _on_machine("node")
    if system and shutil.which("npm", path=Path(system).parent):
        # The real program, because a version manager's shim needs the real home directory.
        script = "process.versions.node + ' ' + process.execPath"
        report = subprocess.check_output([system, "-p", script], text=True)
        version, program = report.strip().split(" ", 1)
        if tuple(map(int, version.split(".")[:2])) >= OLDEST_NODE:
            return Path(program)
    return from_conda("node", "nodejs 24.*")


def node_environment() -> dict[str, str]:
    """The machine's own environment, with `node()` first on PATH."""
    path = f"{node().parent}{os.pathsep}{MACHINE_ENVIRONMENT['PATH']}"
    return {**MACHINE_ENVIRONMENT, "PATH": path}


def npm() -> Path:
    return find("npm", node().parent, *map(Path, os.get_exec_path()))


@functools.cache
def pi_package(version: str = PI_VERSION) -> Path:
    """Pi's own folder, with its type declarations, docs and examples."""
    name = "@earendil-works/pi-coding-agent"
    return from_npm(f"pi-{version}", f"{name}@{version}") / name


def pi(version: str = PI_VERSION) -> Path:
    return find("pi", pi_package(version).parents[1] / ".bin")


@functools.cache
def verdaccio() -> Path:
    """A script for `node()` to run."""
    return from_npm("verdaccio", "verdaccio@6.10.4") / "verdaccio" / "bin" / "verdaccio"


@functools.cache
def typescript_modules() -> Path:
    """A node_modules folder that holds typescript and @types/node."""
    return from_npm("typescript", "typescript@7.1.2", "@types/node@22.20.8")


def tsc() -> Path:
    return find("tsc", typescript_modules() / ".bin")


@functools.cache
def github_openapi() -> Path:
    """GitHub's published description of its REST API, as JSON."""
    modules = from_npm("github-openapi", "@octokit/openapi@24.0.0")
    return modules / "@octokit" / "openapi" / "generated" / "api.github.com.json"


# With install scripts off, node_modules/.bin has only launchers for these two native programs.
@functools.cache
def bun() -> Path:
    return find("bun", *sorted(from_npm("bun", "bun@1.5.0").glob("@oven/*/bin")))


@functools.cache
def pnpm() -> Path:
    return find("pnpm", *sorted(from_npm("pnpm", "pnpm@12.31.0").glob("@pnpm/exe.*")))


def actionlint() -> Path:
    return from_conda("actionlint", "actionlint 1.7.*")


@functools.cache
def shell(name: str) -> Path | None:
    """bash, zsh or fish; None where neither the system nor conda-forge has it."""
    from rattler.exceptions import SolverError

    if found := _on_machine(name):
        return Path(found)
    try:
        return from_conda(name, name)
    except SolverError:
        return None


@functools.cache
def chromium() -> Path:
    """The system's Chromium, else Debian's if we may install it, else Playwright's."""
    with locked("chromium"):
        for name in ("chromium", "chromium-browser", "google-chrome"):
            if found := _on_machine(name):
                return Path(found)
        if _is_root_on_debian():
            print("Setting up chromium", file=sys.stderr, flush=True)
            env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
            for task in (["update"], ["install", "-y", "--no-install-recommends", "chromium"]):
                subprocess.run(["apt-get", "-qq", *task], env=env, stdout=sys.stderr, check=True)
            return Path("/usr/bin/chromium")
    return _playwright_chromium()


def _is_root_on_debian() -> bool:
    release = Path("/etc/os-release")
    return release.is_file() and "ID=debian" in release.read_text().split() and os.geteuid() == 0


def _playwright_chromium() -> Path:
    from importlib.metadata import version

    env = {**os.environ, "PLAYWRIGHT_BROWSERS_PATH": str(TOOLS / "playwright")}
    download = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
    recipe = f"the Chromium of Playwright {version('playwright')}"
    provide("playwright", recipe, lambda _: subprocess.run(download, env=env, check=True))
    script = (
        "from playwright.sync_api import sync_playwright\n"
        "with sync_playwright() as playwright: print(playwright.chromium.executable_path)"
    )
    return Path(subprocess.check_output([sys.executable, "-c", script], env=env, text=True).strip())


def set_up_for_tests() -> None:
    pi()
    verdaccio()
    pi(OLD_PI_VERSION)
    tsc()
    github_openapi()
    actionlint()
    shell("zsh")
    shell("fish")
    chromium()


if __name__ == "__main__":
    set_up_for_tests()
