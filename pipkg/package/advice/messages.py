"""The wording of the warnings about code."""

from pipkg.package.findings import Advice
from pipkg.package.scan.syntax import Code

_MESSAGES = {
    "factory-side-effect": "`{}` starts as Pi loads the extension, even when no session follows. "
    "Start it in `session_start` and stop it in `session_shutdown`.",
    "union-enum": "Not every provider accepts a union of literals. Use `StringEnum` from pi-ai.",
    "unguarded-ui": "`{}` gets no answer where there is no such UI. {}",
    "after-reload": "This runs after `reload()`, in the old copy of the extension. Return instead.",
    "stale-context": "`{}` belongs to the replaced session and throws here. Use the context that "
    "`withSession` is given.",
    "vague-guideline": "Guidelines are listed without their tool, so the model cannot tell what "
    '"this tool" means. Name the tool.',
    "unqueued-write": "Tools run in parallel, so this write can undo another. Wrap it in "
    "`withFileMutationQueue`.",
    "untruncated-output": "The whole output goes to the model and can fill its context. Pass it "
    "through `truncateHead` or `truncateTail`.",
    "dynamic-command-name": "piwin's menu lists only commands whose name is a quoted string here.",
}


def advice_at(rule: str, code: Code, *details: str) -> Advice:
    return Advice(rule, code.source.path, code.line, _MESSAGES[rule].format(*details))
