import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

function greeting(name: string): string {
  return `Hello, ${name.trim() || "world"}!`;
}

export default function (pi: ExtensionAPI) {
  // The model calls a tool. To report a failure, throw.
  pi.registerTool({
    name: "{{tool}}",
    label: "Greet",
    description: "Greet someone by name.",
    parameters: Type.Object({
      name: Type.String({ description: "Who to greet" }),
    }),
    async execute(_toolCallId, params) {
      return { content: [{ type: "text", text: greeting(params.name) }], details: {} };
    },
  });

  // The user types a command.
  pi.registerCommand("{{name}}", {
    description: "Greet someone by name",
    handler: async (args, ctx) => {
      if (ctx.hasUI) ctx.ui.notify(greeting(args), "info");
    },
  });
}
