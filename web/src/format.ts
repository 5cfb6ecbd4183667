/** Figures as both languages write them. Every time is Beijing's. */

export const NONE = "–";
const BEIJING_MS = 8 * 3600_000;

const withDigits = (least: number, most = least, signDisplay: "auto" | "exceptZero" = "auto") => {
  const format = new Intl.NumberFormat("en-US", {
    minimumFractionDigits: least,
    maximumFractionDigits: most,
    signDisplay,
  });
  return (value: number | null | undefined): string => (value == null ? NONE : format.format(value + 0 || 0));
};

export const money = withDigits(2);
export const signedMoney = withDigits(2, 2, "exceptZero");
export const count = withDigits(0);
export const rate = withDigits(0, 1);

export const price = (value: number | null): string => (value === null ? NONE : String(value));
export const percent = (value: number | null): string => (value === null ? NONE : `${money(value)}%`);

/** "1.25M", or "125万". */
export const roughly = (value: number, language: string): string =>
  new Intl.NumberFormat(language, { notation: "compact", maximumSignificantDigits: 4 }).format(value);

export function duration(ns: number | null): string {
  if (ns === null) return NONE;
  const [size, unit] = ns < 1e3 ? [1, "ns"] : ns < 1e6 ? [1e3, "µs"] : ns < 1e9 ? [1e6, "ms"] : [1e9, "s"];
  return `${Number((ns / size).toPrecision(3))} ${unit}`;
}

/** "2025-11-03 09:30:00" */
export const moment = (ms: number): string => new Date(ms + BEIJING_MS).toISOString().slice(0, 19).replace("T", " ");
export const clock = (ms: number | null): string => (ms === null ? NONE : moment(ms).slice(11));
export const readMoment = (text: string): number => Date.parse(`${text.replace(" ", "T")}+08:00`);
export const day = (date: number): string => (date ? String(date).replace(/^(\d{4})(\d\d)/, "$1-$2-") : NONE);

/** A number as it is typed, perhaps with a Chinese keyboard or with commas between thousands; or else null. */
export function readDecimal(typed: string, decimals: number): string | null {
  const text = typed.normalize("NFKC").trim().replace("。", ".");
  const fraction = decimals ? `(\\.\\d{1,${decimals}})?` : "";
  return new RegExp(`^(\\d{1,13}|[1-9]\\d{0,2}(,\\d{3}){1,4})${fraction}$`).test(text)
    ? text.replaceAll(",", "")
    : null;
}
