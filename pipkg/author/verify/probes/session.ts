// Reports Pi's commands and tools, and gives it a scripted model.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { answer } from "./answer.ts";
import { scriptedModel } from "./scripted.ts";

export default function (pi: ExtensionAPI) {
  const script = scriptedModel(pi);

  answer(pi, async (call, ctx) => {
    await script(call, ctx);
    const active = pi.getActiveTools();
    return {
      commands: pi.getCommands().map(({ name, source, sourceInfo }) => ({
        name,
        path: sourceInfo.path,
        kind: source,
      })),
      tools: pi.getAllTools().map(({ name, exposure, sourceInfo }) => ({
        name,
        path: sourceInfo.path,
        kind: exposure ?? "direct",
        active: active.includes(name),
      })),
    };
  });
}
