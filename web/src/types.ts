/** The server's documents. Money and prices are yuan, and a time that is a number counts milliseconds since 1970. */

export type Level = "ok" | "warning" | "margin_call" | "deficit";
export type Command =
  "halt" | "resume" | "cancel-all" | "cancel" | "limit" | "acknowledge" | "order" | "liquidate" | "deposit" | "settle";

export interface Partition {
  partition: number;
  stale: "no_primary" | "not_here" | "behind" | null;
  failure: string | null;
  as_of: number | null;
  last_price: number | null;
  trading_day: number;
  halted: boolean;
  close_only: boolean;
  working_orders: number;
  warning_level: number;
  call_level: number;
}

export interface Trouble {
  code: string;
  subject: string;
  message: string;
}

export interface Overview {
  cluster: string;
  operator: string;
  role: "view" | "risk" | "admin";
  commands: Command[];
  time: number;
  partitions: Partition[];
  totals: Record<
    | "accounts"
    | "warning"
    | "margin_call"
    | "deficit"
    | "restricted"
    | "near_limit"
    | "new_alarms"
    | "balance"
    | "margin"
    | "profit"
    | "shortfall",
    number
  >;
  troubles: Trouble[];
}

export interface LimitUse {
  limit: string;
  of_group: boolean;
  symbol: string;
  used: number;
  allowed: number;
  near: boolean;
}

export interface Standing {
  level: Level;
  /** In percent, or null where there is no equity. */
  risk_ratio: number | null;
  balance: number;
  margin: number;
  available: number;
}

export interface Row extends Standing {
  id: string;
  owner: string;
  open_profit: number;
  profit: number;
  lots: number;
  working_orders: number;
  halted: boolean;
  close_only: boolean;
  liquidating: boolean;
  closed: boolean;
  near: LimitUse | null;
  partition: number;
  stale: boolean;
}

export interface AccountList {
  matched: number;
  page: number;
  pages: number;
  rows: Row[];
}

export interface Lots {
  today: number;
  yesterday: number;
  frozen: number;
  margin: number;
}

export interface Position {
  symbol: string;
  splits_today: boolean;
  last: number | null;
  long: Lots;
  short: Lots;
  open_profit: number;
}

export interface Terms {
  symbol: string;
  side: string;
  offset: string;
  lots: number;
  price: number;
}

export interface WorkingOrder extends Terms {
  order: string;
  filled_lots: number;
  state: string;
}

export interface Account extends Row {
  time: number | null;
  trading_day: number;
  previous_balance: number;
  deposits: number;
  closed_profit: number;
  fees: number;
  frozen: number;
  positions: Position[];
  working: WorkingOrder[];
  limits: LimitUse[];
  messages: { symbol: string; messages: number; traded_orders: number; fee: number }[];
}

export interface Contract {
  symbol: string;
  exchange: string;
  last: number | null;
  pre_settle: number | null;
  upper_limit: number | null;
  lower_limit: number | null;
  long_lots: number;
  short_lots: number;
  accounts: number;
  at_risk: number;
  open_profit: number;
}

export interface Note {
  operator: string;
  reason: string;
  time: number | null;
}

export interface StandingAlarm {
  kind: "risk" | "limit";
  time: number;
  account: Row;
  note: Note | null;
}

export interface BooksAlarm {
  kind: string;
  partition: number;
  time: number;
  text: string;
  note: Note | null;
}

export interface Alarms {
  standing: StandingAlarm[];
  unlisted: number;
  events: BooksAlarm[];
}

export interface AuditRow {
  time: string;
  sequence: number;
  operator: string | null;
  act: string;
  account: string | null;
  outcome: "done" | "refused" | "repeat";
  address: string | null;
  reason: string | null;
  result: string | null;
}

/** The history's lists. Their times are Beijing's, as text. */
export interface Records {
  orders: WorkingOrder & { time: string; reason: string | null; rule: string | null; venue_text: string | null };
  trades: Terms & { time: string; fee: number; closed_profit: number; trade_id: string | null; origin: string };
  equity: { time: string | null; balance: number; margin: number };
  acts: AuditRow;
  logins: AuditRow;
}

export interface Percentiles {
  samples: number;
  p50: number | null;
  p99: number | null;
  p99_9: number | null;
  max: number | null;
}

export interface Latencies {
  order_path: Percentiles;
  tick_to_order: Percentiles;
  hops: Record<string, Percentiles>;
}

export interface CoreStatus {
  name: string;
  role: string;
  in_sync: boolean;
  lag: number | null;
  epoch?: number;
  committed?: number;
  archived?: number;
}

export interface Health {
  status: {
    partitions: {
      partition: number;
      cores: CoreStatus[];
      venues?: { exchange: string; logged_on: boolean; sent: number; received: number; waiting: number }[];
    }[];
  };
  top: {
    per_second: Record<"ticks" | "orders" | "cancels" | "fills" | "rejected", number>;
    latency_ns: Latencies;
    latency_since_start_ns: Latencies;
    processes: { name: string; state: string; started_s: number | null; roles: { kind: string }[] }[];
  };
  trend: [time: number, p50: number | null, p99: number | null][];
  age_ms: number;
}

export interface Plan {
  before: Standing;
  after: Standing;
  enough: boolean;
  lots: number;
  cancels: (Terms & { order: string })[];
  cancel_count: number;
  working_lots: number;
  closes: (Terms & { at_limit: boolean })[];
  obstacles: { symbol: string; cause: string; message: string }[];
}

/** What `tickwire admin` prints. */
export interface Outcome {
  ok: boolean;
  message?: string;
  results?: { partition: number; ok: boolean; message: string }[];
  plan?: Plan;
}

export interface ActRequest {
  command: Command;
  operands: string[];
  flags?: string[];
  prices?: string;
}

export interface Preview {
  ticket: string | null;
  dry_run: Outcome | null;
}
