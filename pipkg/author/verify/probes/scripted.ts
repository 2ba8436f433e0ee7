// A model that follows a script and uses no network.
import { createAssistantMessageEventStream } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const NAME = "pipkg-scripted";
const FREE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

type Call = { name: string; arguments: Record<string, any> } | null;

// Returns a function that selects the model, and tells it which tool to call next.
export function scriptedModel(pi: ExtensionAPI) {
  let nextCall: Call = null;
  let turns = 0;

  pi.registerProvider(NAME, {
    api: NAME,
    apiKey: "none",
    baseUrl: "scripted:",
    models: [
      {
        id: NAME,
        name: NAME,
        reasoning: false,
        input: ["text", "image"],
        cost: FREE,
        contextWindow: 10_000_000,
        maxTokens: 1000,
      },
    ],
    streamSimple() {
      const call = nextCall;
      nextCall = null;
      const stream = createAssistantMessageEventStream();
      const reason = call ? "toolUse" : "stop";
      stream.push({
        type: "done",
        reason,
        message: {
          role: "assistant",
          content: [
            call
              ? { type: "toolCall", id: `call-${++turns}`, ...call }
              : { type: "text", text: "Done." },
          ],
          api: NAME,
          provider: NAME,
          model: NAME,
          usage: { ...FREE, totalTokens: 0, cost: { ...FREE, total: 0 } },
          stopReason: reason,
          timestamp: Date.now(),
        },
      });
      stream.end();
      return stream;
    },
  });

  return async (call: Call, ctx: ExtensionContext) => {
    nextCall = call;
    // The package may have chosen a provider of its own, which a trial must never reach.
    if (ctx.model?.provider !== NAME) await pi.setModel(ctx.modelRegistry.find(NAME, NAME)!);
  };
}
