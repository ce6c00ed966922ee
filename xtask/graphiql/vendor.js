// Makes a copy of the GraphiQL page that needs no CDN: `node vendor.js [FOLDER]`.
// The page says which files it needs. Each must match the version and the hash that the page pins.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

const ASSET = /"https:\/\/[^/"]+\/npm\/([^@"]+)@([^/"]+)\/([^"]+)"\s+integrity="([^"]+)"/g;
const POLICY_SOURCE = /\s+https:\/\/[^\s;"]+/g;
const CDN_NOTICE = /\s*<p id="cdn">.*<\/p>/;

const pages = join(import.meta.dirname, "../../console/graphiql");
const target = process.argv[2] ?? join(pages, "vendor");
/** @type {Record<string, {version: string, dev?: boolean}>} */
const packages = JSON.parse(readFileSync(join(import.meta.dirname, "package-lock.json"), "utf8")).packages;

/** GraphiQL's bundle holds its dependencies, so their notices go with it. */
function licences() {
  const shipped = Object.keys(packages).filter((path) => path && !packages[path].dev);
  const notices = shipped.flatMap((path) => {
    const folder = join(import.meta.dirname, path);
    const names = existsSync(folder) ? readdirSync(folder).filter((name) => /^licen[cs]e/i.test(name)) : [];
    return names.map((name) => `==== ${path.split("node_modules/").pop()}\n\n${readFileSync(join(folder, name))}`);
  });
  return notices.join("\n");
}

/** @type {Map<string, Buffer | string>} */
const files = new Map([["LICENSES.txt", licences()]]);
const page = readFileSync(join(pages, "index.html"), "utf8").replace(ASSET, (_, name, version, path, integrity) => {
  const content = readFileSync(join(import.meta.dirname, "node_modules", name, path));
  const hash = `sha384-${createHash("sha384").update(content).digest("base64")}`;
  const installed = packages[`node_modules/${name}`].version;
  if (installed !== version || hash !== integrity) {
    throw new Error(`console/graphiql/index.html must pin ${name}@${installed}/${path} with integrity="${hash}"`);
  }
  files.set(basename(path), content);
  return `"console/graphiql/vendor/${basename(path)}" integrity="${hash}"`;
});
// Last, since the gateway serves this page as soon as it exists.
files.set("index.html", page.replace(POLICY_SOURCE, "").replace(CDN_NOTICE, ""));

mkdirSync(target, { recursive: true });
for (const [name, content] of files) writeFileSync(join(target, name), content);
