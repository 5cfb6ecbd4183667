/** Small pieces that show a figure or a state. Colour never carries a meaning alone. */
import type { ComponentChild } from "preact";
import { accountLink, useDesk } from "../context";
import { count, money, percent, price, signedMoney } from "../format";
import type { Level, LimitUse, Row, Standing, Terms } from "../types";
import { named, useWords } from "../words";
import type { Words } from "../words/en";
import { type Column, figure } from "./table";

export type Tone = "good" | "warn" | "bad" | "note";
export const TONES: Record<Level, Tone> = { ok: "good", warning: "warn", margin_call: "bad", deficit: "bad" };

export const Tag = ({ tone, children }: { tone: Tone; children: ComponentChild }) => (
  <span class={`tag ${tone}`}>{children}</span>
);

export const trend = (value: number): string => (value > 0 ? "up" : value < 0 ? "down" : "");
export const Profit = ({ value }: { value: number }) => <span class={trend(value)}>{signedMoney(value)}</span>;
export const Money = ({ value }: { value: number }) => <span class={value < 0 ? "short" : ""}>{money(value)}</span>;
export const AccountLink = ({ id }: { id: string | null }) => (id ? <a href={accountLink(id)}>{id}</a> : null);

/** `share` and `mark` are from 0 to 1. */
export function Bar({ share, tone, mark }: { share: number; tone: Tone; mark?: number }) {
  const length = (part: number) => `${Math.min(Math.max(part, 0), 1) * 100}%`;
  return (
    <span class={`bar ${tone}`}>
      <i style={{ width: length(share) }} />
      {mark !== undefined && <u style={{ left: length(mark) }} />}
    </span>
  );
}

const CALL_MARK = 0.8;

export function RiskGauge({ of }: { of: Standing }) {
  const callLevel = useDesk().overview.partitions[0]?.call_level ?? 100;
  return (
    <span class={`gauge ${TONES[of.level]}`}>
      <Bar share={((of.risk_ratio ?? Infinity) / callLevel) * CALL_MARK} tone={TONES[of.level]} mark={CALL_MARK} />
      <b>{of.risk_ratio === null ? "∞" : percent(of.risk_ratio)}</b>
    </span>
  );
}

export function Marks({ of }: { of: Row }) {
  const t = useWords();
  return (
    <span class="tags">
      {of.level !== "ok" && <Tag tone={TONES[of.level]}>{t.levels[of.level]}</Tag>}
      {(["liquidating", "halted", "close_only", "closed", "near"] as const).map(
        (mark) =>
          of[mark] && (
            <Tag key={mark} tone={mark === "near" ? "warn" : "note"}>
              {t.marks[mark]}
            </Tag>
          ),
      )}
    </span>
  );
}

export const limitName = (t: Words, use: LimitUse): string =>
  [named(t.limits, use.limit), use.symbol, use.of_group && t.detail.ofGroup].filter(Boolean).join(" · ");

export const termsColumns = <Row extends Terms>(t: Words): Column<Row>[] => [
  { head: t.symbol, cell: (row) => <b>{row.symbol}</b> },
  {
    head: t.side,
    cell: (row) => (
      <span class={row.side === "buy" ? "up" : "down"}>
        {named(t.sides, row.side)} {named(t.offsets, row.offset)}
      </span>
    ),
  },
  figure(t.lots, (row) => count(row.lots)),
  figure(t.price, (row) => price(row.price)),
];

interface TileProps {
  label: string;
  tone?: Tone;
  note?: string;
  children: ComponentChild;
}

export const Tile = ({ label, tone, note, children }: TileProps) => (
  <div class={`tile ${tone ?? ""}`}>
    <span>{label}</span>
    <b>{children}</b>
    {note !== undefined && <small>{note}</small>}
  </div>
);
