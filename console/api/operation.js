// Writes GraphQL operations that are fit to be shown and copied.

/**
 * Leaves out the arguments whose variables have no value.
 * Users' input goes in these, never in the body.
 * @param {string} name
 * @param {Variables} variables
 * @param {string} template
 * @returns {Operation}
 */
export function operation(name, variables, template) {
  const body = template
    .replace(/\w+: \$(\w+)(, )?/g, (argument, variable) => (variables[variable]?.[1] === undefined ? "" : argument))
    .replaceAll(", )", ")")
    .replaceAll("()", "");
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
