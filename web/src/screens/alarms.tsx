/** Alarms about accounts and about the books, and who has seen them. */
import { ActDialog } from "../acts/dialog";
import { useDesk } from "../context";
import { clock, count, moment, money, percent } from "../format";
import { ActButton } from "../parts/buttons";
import { AccountLink, limitName, Tag, TONES } from "../parts/figures";
import { type Column, Loaded, Table } from "../parts/table";
import { usePoll } from "../poll";
import type { Alarms, BooksAlarm, Note, StandingAlarm } from "../types";
import { named, useWords } from "../words";
import type { Words } from "../words/en";

const useAlarms = () => usePoll<Alarms>("alarms", 1000);
const isNew = (alarm: { note: Note | null }) => !alarm.note;

function Seen({ note }: { note: Note | null }) {
  const t = useWords();
  if (!note) return <Tag tone="bad">{t.alarms.fresh}</Tag>;
  return <span class="aside">{[note.operator, clock(note.time), note.reason].filter(Boolean).join(" · ")}</span>;
}

function describe(t: Words, { kind, account }: StandingAlarm): string {
  const { near } = account;
  if (kind === "limit" && near) return `${limitName(t, near)}: ${count(near.used)} / ${count(near.allowed)}`;
  const ratio = account.risk_ratio === null ? "∞" : percent(account.risk_ratio);
  return `${t.riskRatio} ${ratio} · ${t.available} ${money(account.available)}`;
}

const standingColumns = (t: Words): Column<StandingAlarm>[] => [
  { head: t.alarms.since, cell: (row) => clock(row.time) },
  { head: t.account, cell: (row) => <AccountLink id={row.account.id} /> },
  {
    head: t.alarms.what,
    cell: ({ kind, account: { level } }) =>
      kind === "limit" ? <Tag tone="warn">{t.marks.near}</Tag> : <Tag tone={TONES[level]}>{t.levels[level]}</Tag>,
  },
  { head: t.alarms.detail, cell: (row) => describe(t, row), kind: "prose" },
];

const eventColumns = (t: Words): Column<BooksAlarm>[] => [
  { head: t.time, cell: (row) => moment(row.time).slice(5) },
  { head: t.alarms.what, cell: (row) => <Tag tone="bad">{named(t.alarms.kinds, row.kind)}</Tag> },
  { head: t.alarms.detail, cell: (row) => row.text, kind: "prose" },
];

/** It asks anew, so that it shows all that the preview covers. */
function Unseen() {
  const t = useWords();
  return (
    <Loaded from={useAlarms()}>
      {({ standing, events }) => (
        <>
          <p>{t.dialog.acknowledgeEffect}</p>
          {standing.some(isNew) && <Table columns={standingColumns(t)} rows={standing.filter(isNew)} />}
          {events.some(isNew) && <Table columns={eventColumns(t)} rows={events.filter(isNew)} />}
        </>
      )}
    </Loaded>
  );
}

function Acknowledge() {
  const t = useWords();
  return (
    <ActDialog
      title={t.acts.acknowledge}
      subject={t.screens.alarms}
      request={(reason) => ({ command: "acknowledge", operands: [reason] })}
      effect={() => <Unseen />}
    />
  );
}

export function AlarmsScreen() {
  const t = useWords();
  const { overview, isLive } = useDesk();
  const alarms = useAlarms();
  const older = overview.troubles.filter((each) => each.code === "alarm");
  const seenColumn: Column<{ note: Note | null }> = {
    head: t.alarms.acknowledged,
    cell: (row) => <Seen note={row.note} />,
    kind: "prose",
  };
  return (
    <>
      <section class="panel">
        <header>
          <h2>{t.alarms.standing}</h2>
          <span class="aside">{t.alarms.standingHint}</span>
          <span class="end">
            <ActButton
              command="acknowledge"
              disabled={!overview.totals.new_alarms && !older.length}
              dialog={<Acknowledge />}
            >
              {t.acts.acknowledge}
            </ActButton>
          </span>
        </header>
        <Loaded from={alarms} isLive={isLive}>
          {({ standing, unlisted }) => (
            <>
              <Table columns={[...standingColumns(t), seenColumn]} rows={standing} empty={t.alarms.none} />
              {unlisted > 0 && <p class="empty">{t.alarms.unlisted(unlisted)}</p>}
            </>
          )}
        </Loaded>
      </section>
      <section class="panel">
        <header>
          <h2>{t.alarms.events}</h2>
          <span class="aside">{t.alarms.eventsHint}</span>
        </header>
        <Loaded from={alarms} isLive={isLive}>
          {({ events }) => (
            <>
              {!events.some(isNew) &&
                older.map((each) => (
                  <p key={each.subject} class="notice bad">
                    {each.message}
                  </p>
                ))}
              <Table
                columns={[...eventColumns(t), seenColumn]}
                rows={events}
                empty={older.length ? " " : t.alarms.none}
              />
            </>
          )}
        </Loaded>
      </section>
    </>
  );
}
