/** The accounts by risk, with the chosen one beside them. */
import { useState } from "preact/hooks";
import { withArguments } from "../api";
import { accountLink, tradingDay, useDesk } from "../context";
import { count, money, percent } from "../format";
import { Choice, ExportButton } from "../parts/buttons";
import { AccountLink, Marks, Money, Profit, RiskGauge, Tile, TONES } from "../parts/figures";
import { type Column, figure, Loaded, Table } from "../parts/table";
import { usePoll } from "../poll";
import type { AccountList, Row } from "../types";
import { useWords } from "../words";
import type { Words } from "../words/en";
import { AccountPanel } from "./account";

const INTERVAL_MS = 300;

interface View {
  search: string;
  show: keyof Words["list"]["shows"];
  /** By risk, the worst first; by anything else, the least first. */
  sort: "" | "id" | "balance" | "margin" | "available" | "open_profit" | "profit";
  reverse: 0 | 1;
  page: number;
}

function Totals() {
  const t = useWords();
  const { overview, isLive } = useDesk();
  const { totals } = overview;
  const calls = totals.margin_call + totals.deficit;
  const shortOf = [t.list.shortfall(money(totals.shortfall)), totals.deficit && t.list.deficits(totals.deficit)];
  return (
    <section class={isLive ? "tiles" : "tiles stale"}>
      <Tile label={t.list.calls} tone={calls ? "bad" : undefined} note={shortOf.filter(Boolean).join(" · ")}>
        {count(calls)}
      </Tile>
      <Tile
        label={t.list.warnings}
        tone={totals.warning ? "warn" : undefined}
        note={t.list.above(overview.partitions[0]?.warning_level ?? 0)}
      >
        {count(totals.warning)}
      </Tile>
      <Tile label={t.balance} note={t.list.accounts(count(totals.accounts))}>
        {money(totals.balance)}
      </Tile>
      <Tile
        label={t.margin}
        note={t.list.ofEquity(percent(totals.balance > 0 ? (100 * totals.margin) / totals.balance : null))}
      >
        {money(totals.margin)}
      </Tile>
      <Tile label={t.profit} note={t.list.afterFees}>
        <Profit value={totals.profit} />
      </Tile>
    </section>
  );
}

function columns(
  t: Words,
  view: View,
  change: (view: Partial<View>) => void,
  isWide: boolean,
): (Column<Row> | false)[] {
  const head = (label: string, sort: View["sort"]) => (
    <button
      type="button"
      class="sort"
      aria-pressed={view.sort === sort}
      onClick={() => change({ sort, reverse: view.sort === sort && !view.reverse ? 1 : 0 })}
    >
      {label}
      {view.sort === sort && (Boolean(view.reverse) === Boolean(sort) ? " ↓" : " ↑")}
    </button>
  );
  return [
    { head: head(t.account, "id"), cell: (row) => <AccountLink id={row.id} /> },
    isWide && { head: t.owner, cell: (row) => <span class="owner">{row.owner}</span> },
    figure(head(t.riskRatio, ""), (row) => <RiskGauge of={row} />),
    isWide && { head: t.state, cell: (row) => <Marks of={row} /> },
    isWide && figure(head(t.balance, "balance"), (row) => <Money value={row.balance} />),
    isWide && figure(head(t.margin, "margin"), (row) => money(row.margin)),
    figure(head(t.available, "available"), (row) => <Money value={row.available} />),
    isWide && figure(head(t.open_profit, "open_profit"), (row) => <Profit value={row.open_profit} />),
    isWide && figure(head(t.profit, "profit"), (row) => <Profit value={row.profit} />),
    isWide && figure(t.lots, (row) => count(row.lots)),
    isWide && figure(t.workingOrders, (row) => (row.working_orders ? count(row.working_orders) : "")),
  ];
}

function List({ chosen }: { chosen: string }) {
  const t = useWords();
  const { overview } = useDesk();
  const { totals } = overview;
  const [view, setView] = useState<View>({ search: "", show: "", sort: "", reverse: 0, page: 0 });
  const change = (changes: Partial<View>) => setView({ ...view, page: 0, ...changes });
  const wanted = { ...view, search: view.search.trim() };
  const list = usePoll<AccountList>(withArguments("accounts", wanted), INTERVAL_MS);
  const { page = 0, pages = 1 } = list.data ?? {};
  return (
    <section class="panel list">
      <header>
        <input
          type="search"
          placeholder={t.list.search}
          aria-label={t.list.search}
          value={view.search}
          onInput={(event) => change({ search: event.currentTarget.value })}
        />
        <Choice
          labels={t.list.shows}
          value={view.show}
          onChange={(show) => change({ show })}
          counts={{ ...totals, call: totals.margin_call + totals.deficit }}
        />
        {!chosen && (
          <span class="end">
            <ExportButton path={withArguments("accounts.csv", wanted)} name={`accounts-${tradingDay(overview)}`} />
          </span>
        )}
      </header>
      <Loaded from={list}>
        {({ rows }) => (
          <Table
            columns={columns(t, view, change, !chosen)}
            rows={rows}
            keyOf={(row) => row.id}
            classOf={(row) => [TONES[row.level], row.id === chosen ? "chosen" : "", row.stale ? "stale" : ""].join(" ")}
            onChoose={(row) => location.assign(accountLink(row.id))}
            empty={t.list.none}
          />
        )}
      </Loaded>
      {pages > 1 && (
        <footer>
          <span class="aside">{t.list.accounts(count(list.data?.matched))}</span>
          <span class="end">
            <button type="button" disabled={page === 0} onClick={() => change({ page: page - 1 })}>
              {t.list.previous}
            </button>
            {t.list.page(page + 1, pages)}
            <button type="button" disabled={page + 1 === pages} onClick={() => change({ page: page + 1 })}>
              {t.list.next}
            </button>
          </span>
        </footer>
      )}
    </section>
  );
}

export function Accounts({ chosen }: { chosen: string }) {
  return (
    <>
      {!chosen && <Totals />}
      <div class={chosen ? "split" : "whole"}>
        <List chosen={chosen} />
        {chosen && <AccountPanel key={chosen} id={chosen} />}
      </div>
    </>
  );
}
