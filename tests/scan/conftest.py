import pytest

from pipkg.package.advice import advise
from pipkg.package.inspection import inspect_tree
from pipkg.package.tree import File, Tree
from tests.support.builders import as_bytes


def _tree(files):
    files = files if isinstance(files, dict) else {"index.ts": files}
    return Tree({path: File.of(as_bytes(content)) for path, content in files.items()})


@pytest.fixture
def inspect():
    """The report on a dict of files, or on one index.ts."""
    return lambda files: inspect_tree(_tree(files))


@pytest.fixture
def warnings(inspect):
    return lambda files: advise(_tree(files), inspect(files))
