/** One account: its funds, its equity curve, and what can be done about it. */
import { useMemo, useRef, useState } from "preact/hooks";
import { Deposit } from "../acts/deposit";
import { SetLimit } from "../acts/limit";
import { Liquidate } from "../acts/liquidate";
import { Restrict } from "../acts/restrict";
import { money, readMoment, roughly } from "../format";
import { ActButton, Choice } from "../parts/buttons";
import { Chart, type Point } from "../parts/chart";
import { Marks, Money, Profit, RiskGauge } from "../parts/figures";
import { useAccount, useRecords } from "../poll";
import type { Account } from "../types";
import { explain, useWords } from "../words";
import { AccountTabs } from "./account_tabs";

const SAMPLE_MS = 1000;
const SAMPLES_KEPT = 1200;

/** The history's samples can be minutes apart, so the page adds its own after the last of them. */
function Curve({ account, isWhole }: { account: Account; isWhole: boolean }) {
  const t = useWords();
  const { data } = useRecords({ kind: "equity", account: account.id, day: isWhole ? 0 : account.trading_day }, 30_000);
  const seen = useRef<Point[]>([]);
  const time = account.time ?? 0;
  if (time - (seen.current.at(-1)?.[0] ?? 0) >= SAMPLE_MS)
    seen.current = [...seen.current.slice(-SAMPLES_KEPT), [time, account.balance, account.margin]];
  const points = useMemo(() => {
    const stored = (data?.equity ?? []).flatMap((row): Point[] =>
      row.time ? [[readMoment(row.time), row.balance, row.margin]] : [],
    );
    const end = stored.at(-1)?.[0] ?? 0;
    return [...stored, ...seen.current.filter((point) => point[0] > end)];
  }, [data, seen.current]);
  return (
    <Chart
      key={t.language}
      labels={[t.balance, t.margin]}
      points={points}
      format={money}
      formatAxis={(value) => roughly(value, t.language)}
    />
  );
}

function Funds({ account }: { account: Account }) {
  const t = useWords();
  const main = ["balance", "margin", "available"] as const;
  return (
    <dl class="funds">
      {main.map((key) => (
        <div key={key} class="main">
          <dt>{t[key]}</dt>
          <dd>
            <Money value={account[key]} />
          </dd>
        </div>
      ))}
      {(["open_profit", "closed_profit", "fees", "frozen", "deposits", "previous_balance"] as const).map((key) => (
        <div key={key}>
          <dt>{t[key]}</dt>
          <dd>{key.endsWith("profit") ? <Profit value={account[key]} /> : money(account[key])}</dd>
        </div>
      ))}
    </dl>
  );
}

function Acts({ account }: { account: Account }) {
  const t = useWords();
  const { id } = account;
  return (
    <span class="end">
      {(account.halted || account.close_only) && (
        <ActButton command="resume" dialog={<Restrict how="resume" id={id} />}>
          {t.acts.resume}
        </ActButton>
      )}
      <ActButton command="halt" disabled={account.close_only} dialog={<Restrict how="closeOnly" id={id} />}>
        {t.acts.closeOnly}
      </ActButton>
      <ActButton command="halt" disabled={account.halted} dialog={<Restrict how="halt" id={id} />}>
        {t.acts.halt}
      </ActButton>
      <ActButton command="cancel-all" dialog={<Restrict how="cancelAll" id={id} />}>
        {t.acts.cancelAll}
      </ActButton>
      <ActButton command="limit" dialog={<SetLimit account={account} />}>
        {t.acts.limit}
      </ActButton>
      <ActButton command="deposit" dialog={<Deposit id={id} />}>
        {t.acts.deposit}
      </ActButton>
      <ActButton command="liquidate" danger dialog={<Liquidate id={id} />}>
        {t.acts.liquidate}
      </ActButton>
    </span>
  );
}

export function AccountPanel({ id }: { id: string }) {
  const t = useWords();
  const { data: account, isFresh, refusal } = useAccount(id);
  const [span, setSpan] = useState<"today" | "all">("today");
  const isLive = isFresh && !account?.stale;
  const back = (
    <a class="back" href="#accounts" title={t.detail.back} aria-label={t.detail.back}>
      ×
    </a>
  );
  if (!account)
    return (
      <section class="panel detail">
        <header>{back}</header>
        <p class="empty">{refusal ? explain(t, refusal) : t.loading}</p>
      </section>
    );
  return (
    <section class="panel detail">
      <header class={isLive ? "" : "stale"}>
        <h2>{account.id}</h2>
        <span class="owner">{account.owner}</span>
        <RiskGauge of={account} />
        <Marks of={account} />
        {back}
      </header>
      <div class={isLive ? "summary" : "summary stale"}>
        <Funds account={account} />
        <figure>
          <figcaption>
            {t.detail.curve}
            <Choice labels={t.detail.spans} value={span} onChange={setSpan} />
          </figcaption>
          <Curve key={account.trading_day} account={account} isWhole={span === "all"} />
        </figure>
      </div>
      <AccountTabs account={account} isLive={isLive} />
      <footer>
        <Acts account={account} />
      </footer>
    </section>
  );
}
