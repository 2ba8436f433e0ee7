// Writes what Pi's terminal interface offers after a slash, and its themes. Pi is started with this
// probe's command before and after each command on trial, and each call writes a numbered file.
import { existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteProvider } from "@earendil-works/pi-tui";
import { brief } from "./answer.ts";
import { scriptedModel } from "./scripted.ts";

// Long enough for Pi to draw the package's components, which is when a broken one stops it.
const SETTLE_MS = 300;

export default function (pi: ExtensionAPI) {
  const script = scriptedModel(pi);
  let menu: AutocompleteProvider;

  async function menus(ctx: ExtensionContext) {
    const signal = new AbortController().signal;
    const commands = [];
    for (const { name, description, source, sourceInfo } of pi.getCommands()) {
      const found = await menu.getSuggestions([`/${name}`], 0, name.length + 1, { signal });
      // One of Pi's own commands takes the place of a namesake, and differs in its description.
      // A package's command that has none shows only its [source], if anything.
      const isOwn = (shown = "") =>
        description ? shown.includes(description) : /^(\[|$)/.test(shown);
      const offered = !!found?.items.some((item) => item.value === name && isOwn(item.description));
      commands.push({ name, path: sourceInfo.path, offered, kind: source });
    }
    const themes = ctx.ui.getAllThemes().map(({ name, path }) => ({
      name,
      path: path ?? "",
      offered: ctx.ui.getTheme(name) !== undefined,
    }));
    return { commands, themes };
  }

  // This comes after every session_start hook has finished.
  pi.on("resources_discover", (_event, ctx) => {
    ctx.ui.addAutocompleteProvider((current) => (menu = current));
  });

  // A word on trial that is no extension's command would start a turn of the model.
  pi.on("input", ({ source }) => ({ action: source === "extension" ? "continue" : "handled" }));

  pi.registerCommand("pipkg-probe", {
    handler: async (step, ctx) => {
      await sleep(SETTLE_MS);
      await script(null, ctx);
      const file = join(brief, step);
      writeFileSync(`${file}.part`, JSON.stringify(step === "0" ? await menus(ctx) : {}));
      renameSync(`${file}.part`, file);
      // pipkg removes it once it has read the screen, so no command is blamed for the next one.
      while (existsSync(file)) await sleep(10);
    },
  });
}
