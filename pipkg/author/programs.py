"""The native programs that author commands fetch on first need. Neither needs Node."""

# ruff: noqa: E501 (a hash cannot be wrapped)

import platform
import sys
from pathlib import Path

from msgspec import Struct

from pipkg.base.errors import PipkgError
from pipkg.manage.workspace import Workspace
from pipkg.sources.model import Pin, Release

_PROCESSORS = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}


class Program(Struct, frozen=True):
    """Its makers publish one npm package for each platform: `prefix` and the platform's name."""

    name: str
    version: str
    prefix: str
    path: str
    windows_path: str
    integrity: dict[str, str]


ESBUILD = Program(
    name="esbuild",
    version="0.28.2",
    prefix="@esbuild/",
    path="bin/esbuild",
    windows_path="esbuild.exe",
    integrity={
        "darwin-arm64": "sha512-n4KqkOQrraxHJcgjM1RvwbigfQKIKJVpM7xp+KsxiyUSrRdIXnt73VhrPAx0fV44hgfmIVKjxMN9J1t5jySVkw==",
        "darwin-x64": "sha512-uq6suIWYP37qzGddBKPw5QEQPi6HiLGsO7UmkpfyaYNQ3D+rN6w6WfwH+nuqcGXWvawGwxOEroO4YGnFh95azw==",
        "linux-arm64": "sha512-pW4AC0P3it8c7do9MVM4p51FzHzdM/TZrerurgRcHJ2WTa1VQ1CIq18xncfpBJw4ojkiZZrKW2yIBWBP92j6Ug==",
        "linux-x64": "sha512-4xTZr1FUmSoQW4XIWmit3tzQrUTZM+N3P0XV8xROKYF50XfI7xeO90+1bZvNwxIufQ9hDQVRJH5YhgPVF8A/HQ==",
        "win32-arm64": "sha512-PIhhEkE9uPBleRBrQEJpUn7MBnibZzbGzYWPmY3x+YoVg/95zbjB4CxPPOQ8l5tYYM4mMaCthF8/1DIfBQQyWQ==",
        "win32-x64": "sha512-5ebpxr3nWMzrL/rnUI755Jkuee0bHL/Gq0WTF9lvcpv73wAp5eu8MfBUgWK9bhWvZjj7yX8etf/8tI8Ney695g==",
    },
)
TYPESCRIPT = Program(
    name="TypeScript",
    version="7.1.2",
    prefix="@typescript/typescript-",
    path="lib/tsc",
    windows_path="lib/tsc.exe",
    integrity={
        "darwin-arm64": "sha512-ROVgh8dtipoZEPF/9iT0KXjmSYYqEvJkE0lZ04hCOXuJM7aaZk/cqorkjTTxTg5flNNmgTkinIMKLso7xsqQAA==",
        "darwin-x64": "sha512-M6lYqP/RRk/R7qhC1/1w529Ta9j+xPmPC07VVqJffPRDcSeV6gapFu3z6kpjv8pt5D3ukjjonG7OZ+6laa4A9Q==",
        "linux-arm64": "sha512-zq0kYEeJC23DfgGqh8muxOJEAhNxbWpsHpjz1iSex7sO7mX5tGZsLPmIGQO7IkJPQYNLxSQRX4FHpvH094uT1w==",
        "linux-x64": "sha512-LSv/JtN5OWFCbptROBUlqgGaYF1f7oF8jDCvrZiGIUQJZZEfCWI6QPVzV3L/o8at0PavPSzrjVhfUPdpJvg0cg==",
        "win32-arm64": "sha512-rX04yghyJ/j+MHeTZ4tF+UEGxJd5ou3vN8/MhEP1HyiGwxDx+di6AWv7jfQppBW5L31d9eIraIgkI64SDwYiFA==",
        "win32-x64": "sha512-SNVdGaIOq1Ju3DwgbFp6ZgO3mLjR2Glav8VZkTVcfl3yrVVnU5XXKHLHzSNuuQzh/eB72A/+ekqeJ3vr8ofvgQ==",
    },
)


def this_platform() -> str:
    processor = platform.machine().lower()
    return f"{sys.platform}-{_PROCESSORS.get(processor, processor)}"


def obtain_program(workspace: Workspace, program: Program) -> Path:
    """Its place in the store. Hold the store's lock until it has run."""
    system, label = this_platform(), f"{program.name} {program.version}"
    if system not in program.integrity:
        hint = f"Run this on one of {', '.join(program.integrity)}."
        raise PipkgError(f"pipkg pins no build of {label} for {system}", hint)
    source = f"npm:{program.prefix}{system}@{program.version}"
    release = Release(
        Pin(source=source, version=program.version, integrity=program.integrity[system])
    )
    supply = workspace.supply(workspace.user)
    tree = supply.stored(release)
    if tree is None:
        workspace.progress.note(f"Fetching {label}, which is kept for next time.")
        try:
            tree = supply.obtain(release)
        except PipkgError as error:
            message = f"could not fetch {label}: {error.message}"
            raise PipkgError(message, error.hint, error.details) from None
        supply.keep(release.pin, tree)
    inside = program.windows_path if sys.platform == "win32" else program.path
    return workspace.store.path(tree.digest) / inside
