/** A value whose shape the cluster or the catalog decides. */
// biome-ignore lint/suspicious/noExplicitAny: kinds are only known at run time
type Json = any;
type Tone = "good" | "bad" | "warn" | "busy" | "plain";
type Settings = Record<string, string | string[] | null | undefined>;

/** The description of an element, as `h` makes it. */
interface View {
  tag: keyof HTMLElementTagNameMap;
  props: Props;
  children: Child[];
}
type Props = Record<string, Json>;
type Child = View | string | number | false | null | undefined | Child[];

interface Kind {
  name: string;
  description: string;
  group: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  listField: string;
  /** The path of what people call an object, if that is not its name. */
  title: string | null;
  columns: { name: string; type: string; path: string; priority: number }[];
  relations: { name: string; target: string | null; many: boolean; description: string }[];
  problems: { name: string; description: string }[];
}

/** A path of a kind, as `PLURAL/-/fields` describes it. */
interface Field {
  path: string;
  type: string;
  many: boolean;
  /** The heading of its printer column, if it has one. */
  column: string | null;
  description: string;
}

/** A path that a table shows. */
interface Column {
  name: string;
  path: string;
}

interface Source {
  name: string;
  imported: boolean;
  kinds: { kind: string; state: string }[];
}

interface Gap {
  source: string;
  kind: string;
  since: string | null;
  until: string | null;
}

/** What history lacks. */
interface Limits {
  gaps: Gap[];
  historyCutoff: string | null;
}

interface Answer {
  data: Json;
  /** When it came. */
  receivedAt: number;
  errors: { code?: string; message: string }[];
  warnings: string[];
  /** The retention cut-off, if the answer would have reached back beyond it. */
  cutoff?: string;
  /** Whether the question had to be asked again from there. */
  isShortened?: boolean;
  gaps: Gap[];
  stale: { source: string; kind: string; state: string; confirmedAt: string | null }[];
}

/** A query's last answer, and why its last attempt failed. */
interface Outcome {
  answer?: Answer;
  error?: string;
}

interface ReportInfo {
  name: string;
  description: string;
  kind: string;
  hasWindow: boolean;
  /** The route that a saved report asks. */
  request: string | null;
  /** What a saved report has saved. */
  tz: string | null;
  step: string | null;
}

interface ReportScope {
  since: string | null;
  until: string;
  tz: string | null;
  step: string | null;
  by: string[];
}

/** `Report` is a name of the browser's. */
interface ReportTable {
  columns: { name: string; type: string; description: string }[];
  rows: Json[];
  scope: ReportScope;
}

interface Operation {
  query: string;
  variables: Record<string, unknown>;
}
type Variables = Record<string, [type: string, value: unknown]>;

interface Address {
  kind: string;
  source: string;
  namespace?: string | null;
  name: string;
  /** What people call it, such as a host's hostname. */
  title?: string | null;
}

/** What a page, or a part of one, asks. */
interface Question {
  operation: Operation;
  /** The same in REST, below `api/v1/`. */
  rest?: string;
  /** For a question about a window: the same from the retention cut-off on, if the window starts before that. */
  fromCutoff?: (cutoff: string) => Question;
}

/** What a route shows. It is made anew whenever the URL changes. */
interface Page extends Question {
  title: string;
  /** A better title, once there is data. */
  titleOf?: (data: Json) => string;
  subtitle?: Child;
  /** Buttons beside the title. */
  actions?: (shown: { answer?: Answer; isPaused: boolean }) => Child;
  controls?: () => Child;
  /** Why the settings in the URL cannot be used. The page then shows its controls, and asks nothing. */
  refusal?: string;
  /** What may be slow on a large fleet, and so must not hold the page up. One of history draws its own gaps. */
  extras?: Record<string, Question & { isHistory?: boolean }>;
  /** For a report of the state at one time: that time. Only the gaps around it matter. */
  instantOf?: (data: Json) => string;
  /** It has something to show at any moment, and to any user. */
  isAlwaysShown?: boolean;
  /** The errors in parts of its answer that it explains itself. */
  excuses?: (answer: Answer) => boolean;
  /** The kinds that it is about, whose rights and history it needs; all kinds if absent. */
  kinds?: string[];
  /** The kinds whose changes make it ask again, if those are more than `kinds`. */
  watched?: string[];
  /** These narrow the changes that matter. */
  source?: string;
  namespace?: string | null;
  /** Adds to an answer what needs a second request. */
  complete?: (answer: Answer, signal: AbortSignal) => Promise<void>;
  draw: (answer: Answer, extras: Record<string, Outcome>) => Child;
}

/** What a page has been told so far. Coming back to the page shows it again. */
interface Loaded {
  /** The operation that `main` answers, as JSON. */
  asked: string;
  main: Outcome;
  extras: Record<string, Outcome>;
  isPaused: boolean;
}

interface FieldChange {
  path: string;
  before: Json;
  after: Json;
}

interface Change {
  type: string;
  observedAt: string;
  afterGap: boolean;
  manager: string | null;
  diff: FieldChange[];
  object?: Json;
}
