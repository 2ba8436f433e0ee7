// Writes to the named file what Pi's terminal interface offers after a slash, and its themes.
import { writeFileSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteProvider } from "@earendil-works/pi-tui";
import { brief } from "./answer.ts";

// Long enough for Pi to draw the package's components, which is when a broken one stops it.
const SETTLE_MS = 300;

export default function (pi: ExtensionAPI) {
  async function report(menu: AutocompleteProvider, ctx: ExtensionContext) {
    const signal = new AbortController().signal;
    const commands = [];
    for (const { name, description, sourceInfo } of pi.getCommands()) {
      const found = await menu.getSuggestions([`/${name}`], 0, name.length + 1, { signal });
      // One of Pi's own commands takes the place of a namesake, and differs in its description.
      // A package's command that has none shows only its [source], if anything.
      const isOwn = (shown = "") =>
        description ? shown.includes(description) : /^(\[|$)/.test(shown);
      const offered = !!found?.items.some((item) => item.value === name && isOwn(item.description));
      commands.push({ name, path: sourceInfo.path, offered });
    }
    const themes = ctx.ui.getAllThemes().map(({ name, path }) => ({
      name,
      path: path ?? "",
      offered: ctx.ui.getTheme(name) !== undefined,
    }));
    writeFileSync(brief, JSON.stringify({ commands, themes }));
  }

  // This comes after every session_start hook has finished.
  pi.on("resources_discover", (_event, ctx) => {
    let menu: AutocompleteProvider;
    ctx.ui.addAutocompleteProvider((current) => (menu = current));
    setTimeout(() => report(menu, ctx), SETTLE_MS);
  });
}
