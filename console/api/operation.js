// Writes GraphQL operations that are fit to be shown and copied.

/**
 * Declares only the variables that the body uses. Users' input goes in these, never in the body.
 * @param {string} name
 * @param {Record<string, [type: string, value: unknown]>} variables
 * @param {string} body
 * @returns {Operation}
 */
export function operation(name, variables, body) {
  const used = Object.entries(variables).filter(([variable]) => new RegExp(`\\$${variable}\\b`).test(body));
  const declared = used.map(([variable, [type]]) => `$${variable}: ${type}`).join(", ");
  return {
    query: indent(`query ${name}${declared && `(${declared})`} {\n${body}\n}`),
    variables: Object.fromEntries(used.map(([variable, [, value]]) => [variable, value])),
  };
}

/** @param {string} query */
function indent(query) {
  let depth = 0;
  const lines = query.split("\n").map((line) => line.trim());
  const indented = lines.filter(Boolean).map((line) => {
    if (line === "}") depth -= 1;
    return "  ".repeat(line.endsWith("{") ? depth++ : depth) + line;
  });
  return indented.join("\n");
}
