"""python3 -m bench: moves into the development environment, setting it up if need be."""

import os
import sys
from pathlib import Path

from scripts import toolchain

programs = toolchain.development_environment()
if Path(sys.prefix).resolve() != programs.parent.resolve():
    python = toolchain.find("python", programs)
    os.execv(python, [python, "-m", "bench", *sys.argv[1:]])
else:
    from bench.cli import main

    sys.exit(main())
