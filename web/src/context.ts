/** What every screen shares. */
import { type ComponentChild, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Overview } from "./types";

export interface Desk {
  overview: Overview;
  /** The server answers, and every partition's figures are live. */
  isLive: boolean;
  /** Shows an act's dialog, or with null closes it. */
  show: (dialog: ComponentChild) => void;
}

export const DeskContext = createContext<Desk | null>(null);

export function useDesk(): Desk {
  const desk = useContext(DeskContext);
  if (!desk) throw new Error("a screen is outside the desk");
  return desk;
}

export const accountLink = (id: string): string => `#accounts/${encodeURIComponent(id)}`;
export const tradingDay = (overview: Overview): number =>
  Math.max(...overview.partitions.map((one) => one.trading_day));

/** Less those that the Accounts and Alarms screens show. */
export const clusterTroubles = (overview: Overview) =>
  overview.troubles.filter(({ code }) => code !== "margin_call" && code !== "alarm");
