"""Set up everything, then lint, type-check and test: python3 scripts/test.py [PYTEST ARGS]

It needs only Python 3.11 and git. Given arguments, it runs pytest alone.
"""

import subprocess
import sys

import toolchain

CHECKS = [
    ["ruff", "check"],
    ["ruff", "format", "--check"],
    ["mypy"],
    ["lint-imports"],
    ["pytest", "-n", "auto"],
]


def main(pytest_args: list[str]) -> int:
    programs = toolchain.development_environment()
    subprocess.run([toolchain.find("python", programs), toolchain.__file__], check=True)
    failed = []
    for program, *args in [["pytest", *pytest_args]] if pytest_args else CHECKS:
        title = " ".join([program, *args])
        print(f"\n$ {title}", flush=True)
        if subprocess.call([toolchain.find(program, programs), *args], cwd=toolchain.ROOT):
            failed.append(title)
    for title in failed:
        print(f"failed: {title}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
