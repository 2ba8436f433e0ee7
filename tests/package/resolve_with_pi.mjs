// Prints what Pi's own package manager finds in each folder.
import { relative } from "node:path";
import { pathToFileURL } from "node:url";

const [pi, ...folders] = process.argv.slice(2);
const { DefaultPackageManager, SettingsManager } = await import(pathToFileURL(`${pi}/dist/index.js`));
const found = [];
for (const folder of folders) {
  const settingsManager = SettingsManager.inMemory({ packages: [folder] });
  const manager = new DefaultPackageManager({ cwd: ".", agentDir: ".", settingsManager });
  const resolved = await manager.resolve();
  const paths = (kind) =>
    resolved[kind]
      .filter((each) => each.enabled && each.metadata.origin === "package")
      .map((each) => relative(folder, each.path).replaceAll("\\", "/"))
      .sort();
  found.push(Object.fromEntries(["extensions", "skills", "prompts", "themes"].map((k) => [k, paths(k)])));
}
console.log(JSON.stringify(found));
