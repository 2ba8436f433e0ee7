// Pi's RPC has no request that lists tools, so this command reports them in a notification.
export default function (pi) {
  pi.registerCommand("harness-probe", {
    handler: async (_args, ctx) => {
      const probedTools = pi
        .getAllTools()
        .map(({ name, description, sourceInfo }) => ({ name, description, sourceInfo, source: "tool" }));
      ctx.ui.notify(JSON.stringify({ probedTools }));
    },
  });
}
