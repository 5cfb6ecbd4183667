/** The cluster's health and latency, and the acts that concern every account. */
import { useState } from "preact/hooks";
import { SetLimit } from "../acts/limit";
import { Restrict } from "../acts/restrict";
import { clusterTroubles, useDesk } from "../context";
import { count, duration, moment, NONE, rate } from "../format";
import { ActButton, Choice } from "../parts/buttons";
import { Chart } from "../parts/chart";
import { Bar, Tag, Tile } from "../parts/figures";
import { figure, Table } from "../parts/table";
import { usePoll } from "../poll";
import type { Health, Percentiles } from "../types";
import { explain, named, useWords } from "../words";

const LATE_MS = 4000;

function State({ name, isWell }: { name: string; isWell: boolean }) {
  return <Tag tone={isWell ? "good" : "bad"}>{named(useWords().cluster.states, name)}</Tag>;
}

function Troubles() {
  const t = useWords();
  const { overview, isLive } = useDesk();
  const troubles = clusterTroubles(overview);
  return (
    <section class="panel troubles">
      <header>
        {troubles.length === 0 && isLive && <Tag tone="good">{t.cluster.well}</Tag>}
        <span class="end">
          <ActButton command="limit" dialog={<SetLimit />}>
            {t.actsOnAll.limit}
          </ActButton>
          <ActButton command="resume" dialog={<Restrict how="resume" />}>
            {t.actsOnAll.resume}
          </ActButton>
          <ActButton command="halt" danger dialog={<Restrict how="closeOnly" />}>
            {t.actsOnAll.closeOnly}
          </ActButton>
          <ActButton command="cancel-all" danger dialog={<Restrict how="cancelAll" />}>
            {t.actsOnAll.cancelAll}
          </ActButton>
        </span>
      </header>
      {troubles.map(({ code, subject, message }) => (
        <p key={code + subject + message} class="notice bad">
          {named(t.cluster.troubles, code).split("%").join(subject)} <small>{message}</small>
        </p>
      ))}
    </section>
  );
}

function Latency({ health }: { health: Health }) {
  const t = useWords();
  const [span, setSpan] = useState<keyof typeof t.cluster.spans>("latency_ns");
  const { hops, ...totals } = health.top[span];
  const longest = Math.max(1, ...Object.values(hops).map((each) => each.p50 ?? 0));
  type Row = [name: string, times: Percentiles];
  const time = (head: string, key: keyof Percentiles) => figure<Row>(head, (row) => duration(row[1][key]));
  return (
    <section class="panel">
      <header>
        <h2>{t.cluster.latency}</h2>
        <span class="end">
          <Choice labels={t.cluster.spans} value={span} onChange={setSpan} />
        </span>
      </header>
      <Table
        columns={[
          { head: t.cluster.hop, cell: ([name]) => named(t.cluster.hops, name) },
          { head: "", cell: ([name, { p50 }]) => name in hops && <Bar share={(p50 ?? 0) / longest} tone="note" /> },
          time("p50", "p50"),
          time("p99", "p99"),
          time(t.cluster.max, "max"),
          figure<Row>(t.cluster.samples, (row) => count(row[1].samples)),
        ]}
        rows={[...Object.entries(hops), ...Object.entries(totals)]}
        classOf={([name]) => (name in hops ? "" : "total")}
      />
      <figure>
        <figcaption>{t.cluster.trend}</figcaption>
        <Chart labels={["p50", "p99"]} points={health.trend} format={duration} formatAxis={duration} isLogarithmic />
      </figure>
    </section>
  );
}

function Members({ health: { status, top } }: { health: Health }) {
  const t = useWords();
  const cores = status.partitions.flatMap(({ partition, cores }) => cores.map((core) => ({ partition, ...core })));
  const venues = status.partitions.flatMap(({ partition, venues = [] }) =>
    venues.map((one) => ({ partition, ...one })),
  );
  const partition = status.partitions.length > 1 && {
    head: t.cluster.partition,
    cell: (row: { partition: number }) => row.partition,
  };
  return (
    <section class="panel">
      <Table
        columns={[
          { head: t.cluster.cores, cell: (row) => <b>{row.name}</b> },
          partition,
          { head: t.state, cell: (row) => <State name={row.role} isWell={row.in_sync} /> },
          ...(["epoch", "committed", "lag"] as const).map((key) =>
            figure<(typeof cores)[number]>(t.cluster[key], (row) => count(row[key])),
          ),
        ]}
        rows={cores}
      />
      <Table
        columns={[
          { head: t.cluster.venues, cell: (row) => <b>{row.exchange}</b> },
          partition,
          {
            head: t.state,
            cell: (row) => <State name={row.logged_on ? "logged_on" : "down"} isWell={row.logged_on} />,
          },
          ...(["sent", "received", "waiting"] as const).map((key) =>
            figure<(typeof venues)[number]>(t.cluster[key], (row) => count(row[key])),
          ),
        ]}
        rows={venues}
      />
      <Table
        columns={[
          { head: t.cluster.processes, cell: (row) => <b>{row.name}</b> },
          { head: t.state, cell: (row) => <State name={row.state} isWell={row.state === "running"} /> },
          {
            head: "",
            cell: (row) => <span class="aside">{row.roles.map(({ kind }) => kind).join(", ")}</span>,
            kind: "prose",
          },
          {
            head: t.cluster.started,
            cell: (row) => (row.started_s ? moment(1000 * row.started_s).slice(5, 16) : NONE),
          },
        ]}
        rows={top.processes}
      />
    </section>
  );
}

export function Cluster() {
  const t = useWords();
  const { data: health, isFresh, refusal } = usePoll<Health>("health", 1000);
  if (!health) return <p class="empty">{refusal ? explain(t, refusal) : t.loading}</p>;
  const age = isFresh && health.age_ms < LATE_MS ? "" : " stale";
  return (
    <>
      <Troubles />
      <section class={`tiles${age}`}>
        {(["ticks", "orders", "cancels", "fills", "rejected"] as const).map((key) => (
          <Tile key={key} label={t.cluster.rates[key]}>
            {rate(health.top.per_second[key])}
          </Tile>
        ))}
      </section>
      <div class={`halves${age}`}>
        <Latency health={health} />
        <Members health={health} />
      </div>
    </>
  );
}
