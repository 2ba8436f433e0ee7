"""Mistakes in extension code that Pi's own documentation warns of."""

import contextlib

from pipkg.package.advice import lifecycle, tools
from pipkg.package.findings import Advice
from pipkg.package.scan.analysis import Analysis
from pipkg.package.scan.budget import SCAN_SECONDS
from pipkg.package.scan.syntax import Unreadable

# Each check starts from the calls of a traced value, or from the places where a word stands.
_BY_CALL = lifecycle.BY_CALL | tools.BY_CALL
_BY_WORD = lifecycle.BY_WORD | tools.BY_WORD


def advise_on_code(analysis: Analysis) -> list[Advice]:
    found: list[Advice] = []
    modules = analysis.modules
    # These checks read the code again, so they get as long as the scan had to start with.
    modules.budget.clock.extend(0 if modules.failures else SCAN_SECONDS)
    # The scan reports code that is beyond its limits.
    with contextlib.suppress(Unreadable):
        for value, path, start, end in sorted(analysis.found.calls, key=lambda call: call[1:]):
            if on_call := _BY_CALL.get(value):
                found += on_call(analysis, value, modules.outline(path).source.at(start, end))
        for word, check in _BY_WORD.items():
            for path in modules.matching(word.encode()):
                for code in modules.outline(path).source.find(word):
                    found += check(analysis, code)
    return found
