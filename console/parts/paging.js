// The page of a connection that the URL asks for.

import { setting } from "../route.js";

export const PAGING = "first: $first, after: $after, last: $last, before: $before";

/** @param {number} size @returns {Record<string, [string, unknown]>} */
export function paging(size) {
  const before = setting("before");
  return {
    first: ["Int", before ? undefined : size],
    after: ["String", setting("after")],
    last: ["Int", before ? size : undefined],
    before: ["String", before],
  };
}
