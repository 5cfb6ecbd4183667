/** What the accounts hold in each contract, and how near its price is to a limit. */
import { Settle } from "../acts/settle";
import { tradingDay, useDesk } from "../context";
import { count, NONE, price, signedMoney } from "../format";
import { ActButton, ExportButton } from "../parts/buttons";
import { Profit, Tag, trend } from "../parts/figures";
import { figure, Loaded, Table } from "../parts/table";
import { usePoll } from "../poll";
import type { Contract } from "../types";
import { useWords } from "../words";

const SUMMED = ["long_lots", "short_lots", "accounts", "at_risk", "open_profit"] as const;

/** The server gives a row for each partition. */
function merge(rows: Contract[]): Contract[] {
  const merged = new Map<string, Contract>();
  for (const row of rows) {
    const sum = merged.get(row.symbol);
    if (sum) for (const key of SUMMED) sum[key] += row[key];
    else merged.set(row.symbol, { ...row });
  }
  return [...merged.values()].sort((one, other) => one.symbol.localeCompare(other.symbol));
}

function Change({ of: { last, pre_settle } }: { of: Contract }) {
  if (!last || !pre_settle) return <>{NONE}</>;
  return <span class={trend(last - pre_settle)}>{signedMoney((100 * (last - pre_settle)) / pre_settle)}%</span>;
}

function Range({ of: { last, lower_limit, upper_limit } }: { of: Contract }) {
  if (!last || !lower_limit || !upper_limit) return <>{NONE}</>;
  return (
    <span class="range">
      <small>{lower_limit}</small>
      <span class="bar">
        <u style={{ left: `${(100 * (last - lower_limit)) / (upper_limit - lower_limit)}%` }} />
      </span>
      <small>{upper_limit}</small>
    </span>
  );
}

export function Contracts() {
  const t = useWords();
  const { overview, isLive } = useDesk();
  const list = usePoll<{ contracts: Contract[] }>("contracts", 1000);
  const rows = merge(list.data?.contracts ?? []);
  return (
    <section class="panel">
      <header>
        <h2>{t.contracts.title}</h2>
        <span class="end">
          <ExportButton path="positions.csv" name={`positions-${tradingDay(overview)}`}>
            {t.records.exportPositions}
          </ExportButton>
          <ActButton command="settle" disabled={!list.data} dialog={<Settle held={rows} />}>
            {t.acts.settle}
          </ActButton>
        </span>
      </header>
      <Loaded from={list} isLive={isLive}>
        {() => (
          <Table
            columns={[
              { head: t.symbol, cell: (row) => <b>{row.symbol}</b> },
              { head: t.contracts.exchange, cell: (row) => <span class="aside">{row.exchange}</span> },
              figure<Contract>(t.last, (row) => price(row.last)),
              figure<Contract>(t.contracts.change, (row) => <Change of={row} />),
              figure<Contract>(t.contracts.preSettle, (row) => price(row.pre_settle)),
              figure<Contract>(t.contracts.range, (row) => <Range of={row} />),
              figure<Contract>(t.sides.long, (row) => count(row.long_lots)),
              figure<Contract>(t.sides.short, (row) => count(row.short_lots)),
              figure<Contract>(t.contracts.net, (row) => count(row.long_lots - row.short_lots)),
              figure<Contract>(t.open_profit, (row) => <Profit value={row.open_profit} />),
              figure<Contract>(t.contracts.holders, (row) => count(row.accounts)),
              figure<Contract>(t.contracts.atRisk, (row) => row.at_risk > 0 && <Tag tone="warn">{row.at_risk}</Tag>),
            ]}
            rows={rows}
            empty={t.detail.noPositions}
          />
        )}
      </Loaded>
    </section>
  );
}
