"""Level 4: real Pi loads the package, lists its commands and has its tools active."""

from msgspec import Struct

from pipkg.author.verify.evidence import RuntimeRpc, Trial, Verdict, overall
from pipkg.author.verify.rpc import PiStopped, Rpc
from pipkg.author.verify.stage import NO_EXTENSION, Stage
from pipkg.base.errors import PipkgError
from pipkg.base.text import did_you_mean, plural, some

OUTPUT_LENGTH = 500
Finding = tuple[Verdict, str]


class Item(Struct):
    """A command or a tool. A command's `kind` is its source, and a tool's its exposure."""

    name: str
    path: str
    kind: str
    active: bool = True


class Offer(Struct):
    commands: list[Item]
    tools: list[Item]


def ask_offer(stage: Stage, rpc: Rpc, next_call: object = None) -> Offer:
    """What the package has given Pi. Also tells the scripted model what to call next."""
    offer = rpc.probe(Offer, next_call)
    commands, tools = (
        [item for item in items if stage.own_path(item.path)]
        for items in (offer.commands, offer.tools)
    )
    return Offer(commands, tools)


def check_runtime(stage: Stage) -> RuntimeRpc:
    resources = stage.resources
    if not (resources.extensions or resources.skills or resources.prompts or stage.request.runs):
        raise PipkgError("a theme does not show over RPC")
    runs: list[Trial] = []
    with stage.pi.rpc("session", stage.package) as rpc:
        offer = ask_offer(stage, rpc)
        errors = list(rpc.errors)
        for text in stage.request.runs:
            runs.append(_run(rpc, offer, text))
            if not rpc.is_open:
                break
        # A command may be what switches a tool on.
        if runs and rpc.is_open and not all(tool.active for tool in offer.tools):
            offer.tools = ask_offer(stage, rpc).tools

    findings = {
        "extension_loaded": _loaded(stage, errors),
        "command_discovered": _discovered(stage, offer.commands),
        "command_executed": executed(runs),
        "active_tool_visible": _visible(offer.tools),
    }
    verdict = overall([verdict for verdict, _ in findings.values() if verdict != "unknown"])
    seen = [reason for each, reason in findings.values() if each == verdict != "unknown"]
    level = RuntimeRpc(
        verdict=verdict,
        reason="; ".join(seen) or "Pi started, but nothing in the package shows over RPC",
        details=errors + [f"/{run.name}: {run.output}" for run in runs if run.output],
        reasons={name: reason for name, (each, reason) in findings.items() if each != "passed"},
        commands=[command.name for command in offer.commands],
        active_tools=[tool.name for tool in offer.tools if tool.active],
        inactive_tools=[tool.name for tool in offer.tools if not tool.active],
        runs=runs,
    )
    for name, (each, _) in findings.items():
        setattr(level, name, each)
    return level


def unrunnable(text: str, kinds: dict[str, str]) -> Trial | None:
    """Why a command is not tried, given the kind of each that the package has."""
    name = text.split()[0]
    if name not in kinds:
        output = f"the package has no such command. {did_you_mean(name, kinds)}".strip()
        return Trial(name=text, verdict="failed", output=output)
    if kinds[name] != "extension":
        return Trial(name=text, verdict="unknown", output=f"a {kinds[name]} needs a real model")
    return None


def _run(rpc: Rpc, offer: Offer, text: str) -> Trial:
    if refusal := unrunnable(text, {command.name: command.kind for command in offer.commands}):
        return refusal
    rpc.errors.clear()
    rpc.notices.clear()
    try:
        response = rpc.request("prompt", message=f"/{text}")
    except PiStopped as error:
        return Trial(name=text, verdict="failed", output=error.message)
    errors = [*rpc.errors] if response.get("success") else [str(response.get("error"))]
    output = " ".join(errors or rpc.notices)[:OUTPUT_LENGTH]
    return Trial(name=text, verdict="failed" if errors else "passed", output=output)


def _loaded(stage: Stage, errors: list[str]) -> Finding:
    if not stage.resources.extensions:
        return "unknown", NO_EXTENSION
    return ("failed", "a hook threw as Pi started") if errors else ("passed", "Pi loads it")


def _discovered(stage: Stage, commands: list[Item]) -> Finding:
    listed = {stage.own_path(command.path) for command in commands}
    expected = stage.resources.skills + stage.resources.prompts
    if dropped := [path for path in expected if path not in listed]:
        return "failed", f"Pi drops {some(dropped)}"
    if not commands:
        return "unknown", "Pi lists no command of the package"
    return "passed", f"{plural(len(commands), 'command')} listed"


def executed(runs: list[Trial]) -> Finding:
    if not runs:
        return "unknown", "no command was named with --run"
    verdict = overall([run.verdict for run in runs])
    names = some(f"/{run.name}" for run in runs if run.verdict == verdict)
    outcomes = {"passed": "ran", "failed": "failed", "unknown": "was not run"}
    return verdict, f"{names} {outcomes[verdict]}"


def _visible(tools: list[Item]) -> Finding:
    if active := sum(tool.active for tool in tools):
        return "passed", f"{active} of {plural(len(tools), 'tool')} active"
    if direct := [tool.name for tool in tools if tool.kind in ("direct", "model-only")]:
        return "failed", f"no tool is active, so a model cannot see {some(direct)}"
    return (
        "unknown",
        "its tools are loaded on demand" if tools else "Pi lists no tool of the package",
    )
