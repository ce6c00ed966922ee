// Copies GraphiQL's files to where the build embeds them: `node vendor.js [FOLDER]`.

import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

/** GraphiQL itself is last, since the gateway serves its page as soon as that file exists. */
const FILES = [
  "react/umd/react.production.min.js",
  "react-dom/umd/react-dom.production.min.js",
  "graphql-ws/umd/graphql-ws.min.js",
  "graphiql/dist/style.css",
  "graphiql/dist/index.umd.js",
];

const target = process.argv[2] ?? join(import.meta.dirname, "../../console/graphiql/vendor");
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

mkdirSync(target, { recursive: true });
writeFileSync(join(target, "LICENSES.txt"), licences());
for (const file of FILES) copyFileSync(join(import.meta.dirname, "node_modules", file), join(target, basename(file)));
// The demo fetches the files again once this differs from the one here.
copyFileSync(join(import.meta.dirname, "package.json"), join(target, "package.json"));
