"""Pieces of TypeScript like those in real extensions. @a to @d are words, and @n a number."""

WORDS = (  # noqa: SIM905
    "agent anchor batch branch budget buffer cache change chunk column commit config context "
    "cursor draft editor entry event filter folder frame header history hunk label layout ledger "
    "limit marker message model note option outline panel patch plan preview profile prompt queue "
    "range record report request result review route session status summary target task theme "
    "thread token turn usage widget window"
).split()

PLAIN = [
    """
export interface @A@B@n {
  readonly id: string;
  /** The @c that this @a belongs to, if any. */
  @c?: string;
  kind: "@a" | "@b" | "@d";
  children: ReadonlyArray<@A@B@n>;
  meta: Record<string, number | boolean | null>;
}
""",
    """
/** Groups each @a by its @b, keeping the order in which they arrived. */
export function group@A@n<T extends { @b: string }>(items: Iterable<T>): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const @cList = groups.get(item.@b) ?? [];
    @cList.push(item);
    groups.set(item.@b, @cList);
  }
  return groups;
}
""",
    """
export class @A@B@nStore<V> {
  #@cs = new Map<string, { value: V; expires: number }>();
  constructor(private readonly lifetimeMs = @n) {}

  get(key: string, now = Date.now()): V | undefined {
    const hit = this.#@cs.get(key);
    if (hit && hit.expires > now) return hit.value;
    this.#@cs.delete(key);
    return undefined;
  }

  set(key: string, value: V): this {
    this.#@cs.set(key, { value, expires: Date.now() + this.lifetimeMs });
    return this;
  }
}
""",
    r"""
const @a@nPattern = /^\s*(?<key>[\w.-]+)\s*[:=]\s*(?<value>.*?)\s*$/u;

export function parse@A@B@n(text: string): Record<string, string> {
  const found: Record<string, string> = {};
  for (const line of text.split(/\r?\n/)) {
    // A @c may require a @d on the same line.
    const match = @a@nPattern.exec(line);
    if (match?.groups) found[match.groups.key] = match.groups.value;
  }
  return found;
}
""",
    """
export const render@A@n = (@b: { title: string; done: number; total: number }, width = 80) => {
  const filled = Math.round((@b.done / Math.max(1, @b.total)) * 20);
  const bar = `${"█".repeat(filled)}${"░".repeat(20 - filled)}`;
  return [`@C: ${@b.title}`, `${bar} ${@b.done}/${@b.total} @ds`].map((s) => s.slice(0, width));
};
""",
    """
// We process one @a at a time, since a @b can change the @c under us.
export async function retry@A@n<R>(work: () => Promise<R>, signal?: AbortSignal): Promise<R> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt === 3 || signal?.aborted) throw new Error("The @d failed", { cause: error });
      await new Promise((resolve) => setTimeout(resolve, attempt * @n));
    }
  }
}
""",
    """
type @A@nAction = { type: "add"; @b: string } | { type: "drop"; index: number } | { type: "reset" };

export function reduce@A@n(state: readonly string[], action: @A@nAction): readonly string[] {
  switch (action.type) {
    case "add":
      return state.includes(action.@b) ? state : [...state, action.@b];
    case "drop":
      return state.filter((_, index) => index !== action.index);
    default:
      return [];
  }
}
""",
    """
export const @a@B@nDefaults = {
  @c: { enabled: true, retries: 3, limit: @n },
  help: "Shows the @a of each @b. Pass --@d to import an earlier one.",
  keys: ["ctrl+k", "alt+enter", "escape"],
} as const satisfies Record<string, unknown>;
""",
]

# Each is an import line, and code that the scan has something to say about.
NOTABLE = [
    (
        'import { readFile } from "node:fs/promises";',
        """
export async function load@A@n(path: string): Promise<unknown> {
  return JSON.parse(await readFile(path, "utf8").catch(() => "{}"));
}
""",
    ),
    (
        'import * as fs from "node:fs";\nimport { dirname } from "node:path";',
        """
export function save@A@n(path: string, @b: object): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, JSON.stringify(@b, null, 2));
}
""",
    ),
    (
        'import { homedir } from "node:os";',
        """
export const @a@nFolder = (): string => process.env.XDG_STATE_HOME ?? `${homedir()}/.@b`;
""",
    ),
    (
        'import { execFileSync } from "node:child_process";',
        """
export function current@A@n(cwd: string): string {
  return execFileSync("git", ["rev-parse", "HEAD"], { cwd, encoding: "utf8" }).trim();
}
""",
    ),
    (
        'import { Type } from "typebox";',
        """
export const @a@nQuery = () => Type.Object({ @b: Type.String() });

export async function fetch@A@n(@b: string, signal: AbortSignal): Promise<unknown> {
  const response = await fetch(`https://api.example.invalid/@cs/${@b}`, { signal });
  if (!response.ok) throw new Error(`@C lookup failed: ${response.status}`);
  return response.json();
}
""",
    ),
    (
        'import type { ExtensionContext } from "@earendil-works/pi-coding-agent";',
        """
export async function confirm@A@n(ctx: ExtensionContext): Promise<boolean> {
  ctx.ui.setStatus("@b", "Waiting for the @c");
  return ctx.ui.confirm("Replace the @a?", "Its @d will be lost.");
}
""",
    ),
]
