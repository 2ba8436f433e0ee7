"""Level 5: a scripted model calls a tool in real Pi, and gets its result."""

from pipkg.author.verify.evidence import ModelPath, Trial, Verdict, overall
from pipkg.author.verify.rpc import Record, Rpc
from pipkg.author.verify.runtime import OUTPUT_LENGTH, ask_offer
from pipkg.author.verify.stage import Call, Stage
from pipkg.base.errors import PipkgError
from pipkg.base.text import did_you_mean, some


def call_tools(stage: Stage) -> ModelPath:
    stage.entries()
    if not stage.request.calls:
        raise PipkgError("no tool was named with --call TOOL=JSON")
    with stage.pi.rpc("session", stage.package) as rpc:
        calls = [_call(stage, rpc, call) for call in stage.request.calls]
    verdict = overall([call.verdict for call in calls])
    names = some(call.name for call in calls if call.verdict == verdict)
    reasons = {
        "passed": f"a scripted model called {names}",
        "failed": f"a scripted model got no result from {names}",
        "unknown": f"the scripted model never got to call {names}",
    }
    details = [f"{call.name}: {call.output}" for call in calls]
    return ModelPath(verdict=verdict, reason=reasons[verdict], details=details, calls=calls)


def _call(stage: Stage, rpc: Rpc, call: Call) -> Trial:
    offer = ask_offer(stage, rpc, {"name": call.name, "arguments": call.arguments})
    tools = [tool.name for tool in offer.tools]
    # Pi's own tools, such as bash, are not the package's to vouch for.
    if call.name not in tools:
        output = f"the package has no such tool. {did_you_mean(call.name, tools)}".strip()
        return Trial(name=call.name, verdict="failed", output=output)

    results: list[Record] = []
    settled = False

    def watch(record: Record) -> None:
        nonlocal settled
        settled = settled or record.get("type") == "agent_settled"
        if record.get("type") == "tool_execution_end" and record.get("toolName") == call.name:
            results.append(record)

    response = rpc.request("prompt", watch, message=f"Call {call.name}.")
    if not response.get("success") or response.get("data") == {"disposition": "handled"}:
        output = str(response.get("error") or "an input hook took the prompt")
        return Trial(name=call.name, verdict="unknown", output=output[:OUTPUT_LENGTH])
    while not settled:
        watch(rpc.receive())
    if not results:
        return Trial(name=call.name, verdict="unknown", output="the turn ended without the call")
    result = results[-1].get("result")
    # Pi hands the model an empty result in place of one that has the wrong shape.
    blocks = result.get("content") if isinstance(result, dict) else None
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        return Trial(name=call.name, verdict="failed", output="it returned no `content` list")
    output = " ".join(str(block.get("text", f"({block.get('type')})")) for block in blocks)
    verdict: Verdict = "failed" if results[-1].get("isError") else "passed"
    return Trial(name=call.name, verdict=verdict, output=output[:OUTPUT_LENGTH])
