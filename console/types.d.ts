/** A value whose shape the cluster or the catalog decides. */
// biome-ignore lint/suspicious/noExplicitAny: kinds are only known at run time
type Json = any;
type Child = Node | string | number | false | null | undefined | Child[];
type Tone = "good" | "bad" | "warn" | "busy" | "plain";
type Settings = Record<string, string | string[] | null | undefined>;

interface Kind {
  name: string;
  description: string;
  group: string;
  plural: string;
  namespaced: boolean;
  listField: string;
  fetchField: string;
  columns: { name: string; type: string; path: string; priority: number }[];
  relations: { name: string; target: string | null; many: boolean; description: string }[];
  indexed: { path: string; type: string }[];
  problems: { name: string; description: string }[];
}

interface Gap {
  source: string;
  kind: string;
  since: string | null;
  until: string | null;
}

interface Answer {
  data: Json;
  errors: string[];
  warnings: string[];
  /** The retention cut-off, if the answer would have reached back beyond it. */
  cutoff?: string;
  gaps: Gap[];
  stale: { source: string; kind: string; state: string; confirmedAt: string | null }[];
}

/** An extra's last answer, and why its last attempt failed. */
interface Outcome {
  answer?: Answer;
  error?: string;
}

interface ReportInfo {
  name: string;
  description: string;
  kind: string;
}

interface Operation {
  query: string;
  variables: Record<string, unknown>;
}

interface Address {
  kind: string;
  source: string;
  namespace?: string | null;
  name: string;
}

/** What a route shows. The head is drawn once, so that a live update disturbs nobody's typing. */
interface Page {
  title: string;
  subtitle?: Child;
  actions?: Child;
  controls?: Child;
  operation: Operation;
  /** What may be slow on a large fleet, and so must not hold the page up. One of history draws its own gaps. */
  extras?: Record<string, { operation: Operation; isHistory?: boolean }>;
  /** Only the gaps around the chosen moment matter. */
  isInstant?: boolean;
  /** The same view in REST, below `api/v1/`. */
  rest?: string;
  /** Whose changes and gaps matter; all kinds if absent. */
  kinds?: string[];
  /** These narrow the changes that matter. */
  source?: string;
  namespace?: string | null;
  /** Fetches what GraphQL does not have, into the data. */
  complete?: (data: Json, signal: AbortSignal) => Promise<void>;
  draw: (data: Json, extras: Record<string, Outcome>) => Child;
}

interface Change {
  type: string;
  observedAt: string;
  afterGap: boolean;
  diff: { path: string; before: Json; after: Json }[];
  object?: Json;
}
