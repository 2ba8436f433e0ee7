"""Level 2: strict TypeScript, against the types of the Pi that is installed."""

import json
import os
import re
import shutil
from pathlib import Path

from pipkg.author.processes import run_tool
from pipkg.author.programs import TYPESCRIPT, obtain_program
from pipkg.author.verify.development import (
    fetch_types,
    for_development,
    how_to_get_types,
    installed_by_author,
    lacking_types,
)
from pipkg.author.verify.evidence import Typecheck
from pipkg.author.verify.pi import INSTALL_HINT
from pipkg.author.verify.stage import Stage
from pipkg.base.errors import PipkgError
from pipkg.base.files import point_link
from pipkg.base.text import plural, some
from pipkg.package.host_modules import PI_PACKAGES

_SHOWN = 20
_OLDEST_TYPESCRIPT = 5
_OPTIONS = {
    "strict": True,
    "noEmit": True,
    "skipLibCheck": True,
    "target": "esnext",
    "module": "esnext",
    "moduleResolution": "bundler",
    "allowImportingTsExtensions": True,
    "allowJs": True,
    "esModuleInterop": True,
    "resolveJsonModule": True,
    "types": ["node"],
}
_ERROR = re.compile(r"^package/(.+?)\((\d+),\d+\): error (TS\d+): (.*)", re.MULTILINE)
_OPTS_OUT = re.compile(rb"^\s*//\s*@ts-nocheck", re.MULTILINE)


def check_types(stage: Stage) -> Typecheck:
    entries = stage.entries()
    if not any(map(_is_typescript, entries)):
        raise PipkgError("its entries are JavaScript, which has no types to check")
    homes = installed_by_author(stage)
    folder = _lay_out(stage, homes)
    compiler, version = _compiler(stage, folder)
    said, errors = _compile(compiler, version, folder)
    if wanted := sorted((lacking_types(errors) & for_development(stage).keys()) - homes.keys()):
        _lay_out(stage, homes | fetch_types(stage, wanted))
        said, errors = _compile(compiler, version, folder)
    if errors:
        return Typecheck(
            verdict="failed",
            reason=f"strict TypeScript finds {plural(len(errors), 'error')}",
            hint=how_to_get_types(stage, errors),
            details=errors[:_SHOWN],
            typescript=version,
        )

    prefix = f"{folder.as_posix()}/package/"
    read = {line.removeprefix(prefix) for line in said.splitlines()}.intersection(stage.tree.files)
    skipped = [path for path in entries if not _is_typescript(path)]
    skipped += [path for path in sorted(read) if _OPTS_OUT.search(stage.tree.read(path))]
    if skipped:
        hint = "For a bundle, verify the folder that it was made from."
        raise PipkgError(f"{some(skipped)} went unchecked (JavaScript or @ts-nocheck)", hint)
    reason = f"no error under strict TypeScript {version}"
    return Typecheck(verdict="passed", reason=reason, typescript=version)


def _is_typescript(path: str) -> bool:
    return path.endswith(("ts", "tsx"))


def _compile(compiler: Path, version: str, folder: Path) -> tuple[str, list[str]]:
    """All that it printed, and the errors in the package."""
    status, said = run_tool([compiler, "-p", ".", "--pretty", "false", "--listFiles"], folder)
    errors = [f"{path}:{line}: {code}: {text}" for path, line, code, text in _ERROR.findall(said)]
    if status and not errors:
        details = [line for line in said.splitlines() if not os.path.isabs(line)][:_SHOWN]
        raise PipkgError(f"TypeScript {version} could not run", "Try another `tsc`.", details)
    return said, errors


def _lay_out(stage: Stage, homes: dict[str, Path]) -> Path:
    """A project in which each module that Pi provides resolves to Pi's own copy.

    `homes` has the folder of each package that is there only for its types.
    """
    pi, folder = stage.pi.folder, stage.scratch / "types"
    if pi is None or not (pi / "dist" / "index.d.ts").is_file():
        raise PipkgError("this build of Pi comes without its types", INSTALL_HINT)
    scope = pi.parent.name
    for name in [*PI_PACKAGES, "@types/node"]:
        real = re.sub(r"^@[^/]+/pi-", f"{scope}/pi-", name)
        found = _installed_near(pi, real.removeprefix("@sinclair/")) or _installed_near(pi, real)
        if found is None:
            raise PipkgError(f"this copy of Pi comes without {real}", INSTALL_HINT)
        point_link(folder / "node_modules" / name, found)
    point_link(folder / "package", stage.package)

    # Extensions get more under the name pi-ai than its package exports.
    ai = (folder / "node_modules" / scope / "pi-ai").resolve()
    views = [pi / "dist/core/extensions/pi-ai-extension-view.d.ts", ai / "dist/compat.d.ts"]
    view = [str(path) for path in views if path.is_file()][:1]
    paths = {name: view for name in PI_PACKAGES if name.endswith("/pi-ai") and view}
    for name, home in homes.items():
        if name.startswith("@types/"):
            module = re.sub(r"^(.+)__", r"@\1/", name.removeprefix("@types/"))
            paths |= {module: [str(home)], f"{module}/*": [f"{home}/*"]}
        else:
            point_link(folder / "node_modules" / name, home.resolve())

    declarations = [path for path in stage.tree.files if path.endswith(".d.ts")]
    files = [f"package/{path}" for path in [*stage.entries(), *declarations]]
    project = {"compilerOptions": _OPTIONS | {"paths": paths}, "files": files}
    (folder / "tsconfig.json").write_text(json.dumps(project), encoding="utf-8")
    return folder


def _installed_near(folder: Path, name: str) -> Path | None:
    places = (above / "node_modules" / name for above in (folder, *folder.parents))
    return next((place.resolve() for place in places if place.is_dir()), None)


def _compiler(stage: Stage, folder: Path) -> tuple[Path, str]:
    """The author's own if it runs and is recent enough, else the pinned one."""
    own = stage.checkout and shutil.which("tsc", path=stage.checkout / "node_modules" / ".bin")
    for found in filter(None, [own, shutil.which("tsc")]):
        program = Path(found).absolute()
        version = re.match(r"Version ((\d+)\S+)", run_tool([program, "--version"], folder)[1])
        if version and int(version[2]) >= _OLDEST_TYPESCRIPT:
            return program, version[1]
    try:
        return obtain_program(stage.workspace, TYPESCRIPT), TYPESCRIPT.version
    except PipkgError as error:
        raise PipkgError(error.message, f"{error.hint} Or put `tsc` on PATH.".strip()) from None
