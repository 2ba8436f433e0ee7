"""How large a dependency tree may be."""

from pipkg.base.errors import TooLarge
from pipkg.base.text import byte_size
from pipkg.package.tree import Limits

# Counted over every platform's variants.
MAX_PACKAGES = 2000
ONE_DEPENDENCY = Limits(files=30_000, bytes=512 * 1024**2)
WHOLE_TREE = Limits(files=150_000, bytes=1024**3)

_HINT = "No waiver raises that limit: ask the package's author to depend on less."


def check_count(packages: int) -> None:
    if packages > MAX_PACKAGES:
        raise TooLarge(f"the dependency tree has over {MAX_PACKAGES:,} packages", _HINT)


def check_weight(label: str, files: int, size: int, limits: Limits) -> None:
    if files > limits.files:
        raise TooLarge(f"{label} has over {limits.files:,} files", _HINT)
    if size > limits.bytes:
        raise TooLarge(f"{label} is over {byte_size(limits.bytes)} unpacked", _HINT)
