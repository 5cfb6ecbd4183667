/** The frame around every screen: where to go, who is logged in, and whether the figures can be trusted. */
import type { ComponentChild } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Restrict } from "./acts/restrict";
import { logOut } from "./api";
import { clusterTroubles, DeskContext, tradingDay, useDesk } from "./context";
import { clock, day } from "./format";
import { ActButton } from "./parts/buttons";
import { usePoll } from "./poll";
import { Accounts } from "./screens/accounts";
import { AlarmsScreen } from "./screens/alarms";
import { Audit } from "./screens/audit";
import { Cluster } from "./screens/cluster";
import { Contracts } from "./screens/contracts";
import type { Overview } from "./types";
import { LanguageButton, useWords } from "./words";

const SCREENS = ["accounts", "contracts", "alarms", "cluster", "audit"] as const;
type Screen = (typeof SCREENS)[number];

const QUIET_PRICES = ["feed_down", "feed_silent", "no_prices"];
const hasQuietPrices = (overview: Overview) => overview.troubles.some((each) => QUIET_PRICES.includes(each.code));

function useRoute(): [Screen, string] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const look = () => setHash(location.hash);
    addEventListener("hashchange", look);
    return () => removeEventListener("hashchange", look);
  }, []);
  const [name, account = ""] = hash.slice(1).split("/");
  return [SCREENS.find((each) => each === name) ?? "accounts", account];
}

function newAlarms(overview: Overview): number {
  return overview.totals.new_alarms || Number(overview.troubles.some((trouble) => trouble.code === "alarm"));
}

function Header({ screen }: { screen: Screen }) {
  const t = useWords();
  const { overview, isLive } = useDesk();
  const badges: Partial<Record<Screen, number>> = {
    alarms: newAlarms(overview),
    cluster: clusterTroubles(overview).length,
  };
  const state = !isLive ? "lost" : hasQuietPrices(overview) ? "quiet" : "live";
  return (
    <header class="top">
      <div class="brand">
        <img src="icon.svg" alt="Tickwire" />
        <b>{overview.cluster}</b>
      </div>
      <nav>
        {SCREENS.map((each) => (
          <a key={each} href={`#${each}`} aria-current={each === screen ? "page" : undefined}>
            {t.screens[each]}
            {badges[each] ? <span class="count">{badges[each]}</span> : null}
          </a>
        ))}
      </nav>
      <span class="aside">
        {t.tradingDay} {day(tradingDay(overview))}
      </span>
      <span class={`pulse ${state}`} id="pulse">
        {t.pulse[state]}
        {isLive && <time>{clock(overview.time)}</time>}
      </span>
      <ActButton command="halt" danger dialog={<Restrict how="halt" />}>
        {t.actsOnAll.halt}
      </ActButton>
      <span class="who">
        {overview.operator} <small>{t.roles[overview.role]}</small>
      </span>
      <LanguageButton />
      <button type="button" class="plain" onClick={logOut}>
        {t.logOut}
      </button>
    </header>
  );
}

function Banners({ isAnswered }: { isAnswered: boolean }) {
  const t = useWords();
  const { overview } = useDesk();
  const { partitions } = overview;
  const about = (partition: number) => (partitions.length > 1 ? t.ofPartition(partition) : "");
  const lastPrice = Math.max(...partitions.map((each) => each.last_price ?? 0));
  const lines: [tone: string, text: string][] = [];
  if (!isAnswered) lines.push(["bad", t.banners.noServer + t.banners.asOf(clock(overview.time))]);
  for (const each of isAnswered ? partitions : []) {
    const age = each.as_of ? t.banners.asOf(clock(each.as_of)) : t.banners.notLive;
    if (each.stale) lines.push(["bad", `${about(each.partition)}${t.banners[each.stale]}${age} ${each.failure ?? ""}`]);
    else if (each.halted) lines.push(["warn", about(each.partition) + t.banners.halted]);
    else if (each.close_only) lines.push(["warn", about(each.partition) + t.banners.closeOnly]);
  }
  if (isAnswered && hasQuietPrices(overview)) lines.push(["warn", t.banners.quiet(clock(lastPrice || null))]);
  return (
    <div class="banners" role="alert">
      {lines.map(([tone, text]) => (
        <p key={text} class={tone}>
          {text}
        </p>
      ))}
    </div>
  );
}

export function Shell() {
  const t = useWords();
  const { data: overview, isFresh, refusal } = usePoll<Overview>("overview", 500, true);
  const [screen, account] = useRoute();
  const [dialog, show] = useState<ComponentChild>(null);
  const isLive = isFresh && !overview?.partitions.some((each) => each.stale);
  const alarms = overview ? newAlarms(overview) : 0;
  const mark = !overview ? "" : !isLive ? `${t.pulse.lost} · ` : alarms ? `(${alarms}) ` : "";
  useEffect(() => {
    document.title = `${mark}${overview?.cluster ?? ""} · Tickwire`;
  }, [mark, overview?.cluster]);
  if (!overview) return <p class="empty">{refusal ? t.banners.noServer : t.loading}</p>;
  return (
    <DeskContext.Provider value={{ overview, isLive, show }}>
      <Header screen={screen} />
      <Banners isAnswered={isFresh} />
      <main class={screen}>
        {screen === "accounts" && <Accounts chosen={account} />}
        {screen === "contracts" && <Contracts />}
        {screen === "alarms" && <AlarmsScreen />}
        {screen === "cluster" && <Cluster />}
        {screen === "audit" && <Audit />}
      </main>
      {dialog}
    </DeskContext.Provider>
  );
}
