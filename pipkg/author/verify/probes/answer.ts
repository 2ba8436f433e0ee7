// What the probes share. They run inside Pi, and pipkg tells each what it needs to know.
import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";

export const brief = JSON.parse(process.env.PIPKG_PROBE ?? "null");

export function answer(
  pi: ExtensionAPI,
  reply: (argument: any, ctx: ExtensionCommandContext) => unknown,
) {
  pi.registerCommand("pipkg-probe", {
    handler: async (argument, ctx) => {
      ctx.ui.setStatus("pipkg-probe", JSON.stringify(await reply(JSON.parse(argument), ctx)));
    },
  });
}
