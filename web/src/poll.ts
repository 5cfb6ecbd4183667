/** Keeps a document up to date, and knows when it no longer is. */
import { useEffect, useState } from "preact/hooks";
import { asRefusal, get, type Refusal, withArguments } from "./api";
import type { Account, Records } from "./types";

const LATE_MS = 2500;
const GIVE_UP_MS = 10_000;

export interface Polled<T> {
  data?: T;
  /** When it was asked for, by this browser's clock. */
  at?: number;
  isFresh: boolean;
  refusal?: Refusal;
}

/** A hidden tab rests, unless `inBackground`. After a change of `path`, the last document stays until the next comes. */
export function usePoll<T>(path: string, intervalMs: number, inBackground = false): Polled<T> {
  const [state, setState] = useState<Polled<T>>({ isFresh: false });
  useEffect(() => {
    const life = new AbortController();
    let askedAt = Date.now();
    let isAsking = false;
    let next = 0;

    const noteAge = (): void => {
      if (Date.now() - askedAt > intervalMs + LATE_MS)
        setState((last) => (last.isFresh ? { ...last, isFresh: false } : last));
    };

    async function ask(): Promise<void> {
      noteAge();
      if (isAsking || (document.hidden && !inBackground)) return;
      clearTimeout(next);
      isAsking = true;
      const at = Date.now();
      try {
        const data = await get<T>(path, AbortSignal.timeout(GIVE_UP_MS));
        askedAt = at;
        if (!life.signal.aborted) setState({ data, at, isFresh: Date.now() - at <= intervalMs + LATE_MS });
      } catch (error) {
        if (!life.signal.aborted) setState((last) => ({ ...last, isFresh: false, refusal: asRefusal(error) }));
      }
      isAsking = false;
      if (!life.signal.aborted) next = setTimeout(ask, Math.max(at + intervalMs - Date.now(), intervalMs / 4));
    }

    const watch = setInterval(noteAge, 250);
    document.addEventListener("visibilitychange", ask, { signal: life.signal });
    void ask();
    return () => {
      life.abort();
      clearInterval(watch);
      clearTimeout(next);
    };
  }, [path, intervalMs, inBackground]);
  return state;
}

export interface RecordQuery<Kind> {
  kind: Kind;
  account?: string;
  day?: number;
}

export const recordsPath = (path: string, { kind, account = "", day = 0 }: RecordQuery<keyof Records>): string =>
  withArguments(path, { kind, account, day });

export type RecordList<Kind extends keyof Records> = Partial<Record<Kind, Records[Kind][]>> & { whole: boolean };

export const useRecords = <Kind extends keyof Records>(query: RecordQuery<Kind>, intervalMs = 2000) =>
  usePoll<RecordList<Kind>>(recordsPath("records", query), intervalMs);

export const useAccount = (id: string) => usePoll<Account>(withArguments("account", { id }), 500);
