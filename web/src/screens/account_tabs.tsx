/** The lists under an account's funds. */
import { useState } from "preact/hooks";
import { CancelOrder, ClosePosition } from "../acts/orders";
import { count, money, price } from "../format";
import { ActButton, Choice, ExportButton } from "../parts/buttons";
import { Bar, limitName, Profit, termsColumns } from "../parts/figures";
import { OrderNumber, RecordTable } from "../parts/records";
import { figure, Table } from "../parts/table";
import { recordsPath } from "../poll";
import type { Account, LimitUse, WorkingOrder } from "../types";
import { named, useWords } from "../words";
import type { Words } from "../words/en";

function Positions({ account }: { account: Account }) {
  const t = useWords();
  const rows = account.positions.flatMap((held) =>
    (["long", "short"] as const)
      .filter((side) => held[side].today + held[side].yesterday > 0)
      .map((side, at) => ({ held, side, isFirst: at === 0, ...held[side] })),
  );
  type Row = (typeof rows)[number];
  return (
    <Table
      columns={[
        { head: t.symbol, cell: (row) => <b>{row.held.symbol}</b> },
        { head: t.side, cell: (row) => <span class={row.side === "long" ? "up" : "down"}>{t.sides[row.side]}</span> },
        figure<Row>(t.detail.today, (row) => count(row.today)),
        figure<Row>(t.detail.yesterday, (row) => count(row.yesterday)),
        figure<Row>(t.detail.closing, (row) => (row.frozen ? count(row.frozen) : "")),
        figure<Row>(t.last, (row) => price(row.held.last)),
        figure<Row>(t.margin, (row) => money(row.margin)),
        figure<Row>(t.open_profit, (row) => row.isFirst && <Profit value={row.held.open_profit} />),
        figure<Row>("", (row) => (
          <ActButton command="order" dialog={<ClosePosition id={account.id} held={row.held} side={row.side} />}>
            {t.acts.close}
          </ActButton>
        )),
      ]}
      rows={rows}
      keyOf={(row) => row.held.symbol + row.side}
      empty={t.detail.noPositions}
    />
  );
}

function Working({ account }: { account: Account }) {
  const t = useWords();
  return (
    <>
      <Table
        columns={[
          ...termsColumns<WorkingOrder>(t),
          figure<WorkingOrder>(t.filled, (row) => count(row.filled_lots)),
          { head: t.state, cell: (row) => named(t.orderStates, row.state) },
          { head: t.order, cell: (row) => <OrderNumber order={row.order} /> },
          figure<WorkingOrder>("", (row) => (
            <ActButton command="cancel" dialog={<CancelOrder id={account.id} order={row} />}>
              {t.acts.cancel}
            </ActButton>
          )),
        ]}
        rows={account.working}
        keyOf={(row) => row.order}
        empty={t.records.none}
      />
      {account.working.length < account.working_orders && (
        <p class="empty">{t.detail.someOf(account.working.length, account.working_orders)}</p>
      )}
    </>
  );
}

function Limits({ account }: { account: Account }) {
  const t = useWords();
  type Messages = Account["messages"][number];
  return (
    <>
      <Table
        columns={[
          { head: t.detail.limit, cell: (row) => limitName(t, row) },
          figure<LimitUse>("", (row) => (
            <Bar share={row.used / (row.allowed || 1)} tone={row.near ? "warn" : "good"} />
          )),
          figure<LimitUse>(t.detail.used, (row) => count(row.used)),
          figure<LimitUse>(t.detail.allowed, (row) => count(row.allowed)),
        ]}
        rows={account.limits}
        empty={t.detail.noLimits}
      />
      {account.messages.length > 0 && (
        <Table
          columns={[
            { head: t.symbol, cell: (row) => <b>{row.symbol}</b> },
            figure<Messages>(t.detail.messages, (row) => count(row.messages)),
            figure<Messages>(t.detail.tradedOrders, (row) => count(row.traded_orders)),
            figure<Messages>(t.detail.messageFee, (row) => money(row.fee)),
          ]}
          rows={account.messages}
        />
      )}
    </>
  );
}

export function AccountTabs({ account, isLive }: { account: Account; isLive: boolean }) {
  const t = useWords();
  const [tab, setTab] = useState<keyof Words["detail"]["tabs"]>("positions");
  const kind = tab === "orders" || tab === "trades" || tab === "acts" ? tab : null;
  const query = kind && { kind, account: account.id, day: kind === "acts" ? 0 : account.trading_day };
  const counts = { positions: account.positions.length, working: account.working_orders };
  return (
    <>
      <header>
        <Choice look="tabs" labels={t.detail.tabs} value={tab} onChange={setTab} counts={counts} />
        <span class="end">
          {query && (
            <ExportButton
              path={recordsPath("records.csv", query)}
              name={`${tab}-${account.id}-${account.trading_day}`}
            />
          )}
        </span>
      </header>
      {query ? (
        <RecordTable key={`${tab}${query.day}`} query={query} isLive={isLive} />
      ) : (
        <div class={isLive ? "scroll" : "scroll stale"}>
          {tab === "positions" && <Positions account={account} />}
          {tab === "working" && <Working account={account} />}
          {tab === "limits" && <Limits account={account} />}
        </div>
      )}
    </>
  );
}
