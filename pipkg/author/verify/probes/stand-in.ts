// Runs the named entries' factories on a stand-in that records what they register. Pi's loader
// imports them, so they get the modules that it provides.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { answer, brief } from "./answer.ts";

export default async function (pi: ExtensionAPI) {
  const calls: [string, string][] = [];
  const errors: string[] = [];
  const flags = new Map<string, unknown>();

  const recorder = (method: string) => (first: any, options: any) => {
    calls.push([method, String(typeof first === "string" ? first : (first?.name ?? ""))]);
    if (method === "registerFlag") flags.set(first, options?.default);
    return () => {};
  };
  // Only this Pi's own methods, so that calling one that it lacks fails here too.
  const standIn: Record<string, unknown> = { ...pi, getFlag: (name: string) => flags.get(name) };
  for (const method of Object.keys(pi)) {
    if (/^(on$|register)/.test(method)) standIn[method] = recorder(method);
  }

  for (const entry of brief as string[]) {
    try {
      const module = await import(entry);
      const factory = module?.default ?? module;
      if (typeof factory !== "function") throw new Error("its default export is not a function");
      await factory(standIn);
    } catch (error) {
      errors.push(`${entry}: ${error instanceof Error ? error.message : error}`.slice(0, 2000));
    }
  }
  answer(pi, () => ({ calls, errors }));
}
