from pipkg.cli.commands import enable
from pipkg.cli.options import Args

SHAPE = enable.SHAPE
EXAMPLES = """
pipkg disable pi-aliases
pipkg disable -l pi-aliases    # in this project alone
"""
configure = enable.configure


def run(args: Args) -> int:
    return enable.run(args, enabled=False)
