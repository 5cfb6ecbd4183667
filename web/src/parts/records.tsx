/** The history's lists, newest first. */
import { count, money, NONE } from "../format";
import { type RecordQuery, useRecords } from "../poll";
import type { AuditRow, Records } from "../types";
import { named, useWords } from "../words";
import type { Words } from "../words/en";
import { AccountLink, Profit, Tag, termsColumns } from "./figures";
import { type Column, figure, Loaded, Table } from "./table";

const ROWS_SHOWN = 500;
const LOGIN_SHIFT = 56n;
const [OPERATOR_LOGIN, LIQUIDATION_LOGIN] = [17n, 18n];

type Kind = "orders" | "trades" | "acts" | "logins";

/** The top bits of an order's number say who placed it. */
export function OrderNumber({ order }: { order: string }) {
  const t = useWords();
  const login = BigInt(order) >> LOGIN_SHIFT;
  if (login !== OPERATOR_LOGIN && login !== LIQUIDATION_LOGIN) return <>{order}</>;
  return (
    <>
      {order} <Tag tone="note">{login === OPERATOR_LOGIN ? t.detail.byOperator : t.detail.forced}</Tag>
    </>
  );
}

function auditColumns(t: Words, { kind, account }: RecordQuery<Kind>): (Column<AuditRow> | false)[] {
  return [
    { head: t.time, cell: (row) => row.time.slice(5, 19) },
    { head: t.operator, cell: (row) => row.operator ?? NONE },
    { head: t.records.act, cell: (row) => <b>{named(t.records.acts, row.act)}</b> },
    !account && { head: t.account, cell: (row) => <AccountLink id={row.account} /> },
    {
      head: t.records.outcome,
      cell: (row) => (
        <Tag tone={row.outcome === "done" ? "good" : row.outcome === "refused" ? "bad" : "note"}>
          {t.records.outcomes[row.outcome]}
        </Tag>
      ),
    },
    kind === "acts" && { head: t.reason, cell: (row) => row.reason, kind: "prose" },
    { head: t.records.result, cell: (row) => <span class="aside">{row.result}</span>, kind: "prose" },
    !account && { head: t.records.address, cell: (row) => <span class="aside">{row.address}</span>, kind: "prose" },
  ];
}

function columnsOf(t: Words, query: RecordQuery<Kind>): { [Each in Kind]: (Column<Records[Each]> | false)[] } {
  const time = { head: t.time, cell: (row: { time: string }) => row.time.slice(11, 19) };
  return {
    orders: [
      time,
      ...termsColumns<Records["orders"]>(t),
      figure(t.filled, (row) => count(row.filled_lots)),
      {
        head: t.state,
        kind: "prose",
        cell: (row) => (
          <span class={row.state === "rejected" ? "short" : ""} title={row.rule ?? undefined}>
            {[named(t.orderStates, row.state), row.reason && named(t.rejections, row.reason), row.venue_text]
              .filter(Boolean)
              .join(" · ")}
          </span>
        ),
      },
      { head: t.order, cell: (row) => <OrderNumber order={row.order} /> },
    ],
    trades: [
      time,
      ...termsColumns<Records["trades"]>(t),
      figure(t.detail.fee, (row) => money(row.fee)),
      figure(t.closed_profit, (row) => <Profit value={row.closed_profit} />),
      { head: t.detail.tradeId, cell: (row) => row.trade_id },
    ],
    acts: auditColumns(t, query),
    logins: auditColumns(t, query),
  };
}

/** Give it a new key when its query changes. */
export function RecordTable<Each extends Kind>({ query, isLive }: { query: RecordQuery<Each>; isLive: boolean }) {
  const t = useWords();
  return (
    <Loaded from={useRecords(query)} isLive={isLive}>
      {(data) => {
        const rows = [...(data[query.kind] ?? [])].reverse() as Records[Each][];
        rows.sort((one, other) => Number(one.time < other.time) - Number(one.time > other.time));
        return (
          <>
            {!data.whole && <p class="notice warn">{t.records.partial}</p>}
            <Table columns={columnsOf(t, query)[query.kind]} rows={rows} empty={t.records.none} />
            {rows.length >= ROWS_SHOWN && <p class="empty">{t.records.newest(rows.length)}</p>}
          </>
        );
      }}
    </Loaded>
  );
}
