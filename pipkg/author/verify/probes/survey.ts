// Reports Pi's version, where it is installed, and what each of the named modules exports.
import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";
import { answer, brief } from "./answer.ts";

export default function (pi: ExtensionAPI) {
  answer(pi, async () => {
    const exports: Record<string, string[]> = {};
    for (const name of brief as string[]) {
      const module = await import(name).catch(() => undefined);
      if (module) exports[name] = Object.keys(module);
    }
    return { version: VERSION, script: process.argv[1], exports };
  });
}
