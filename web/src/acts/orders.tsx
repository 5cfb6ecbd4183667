/** An operator's own close, and the cancel of one order. */
import { useState } from "preact/hooks";
import { readDecimal } from "../format";
import { termsColumns } from "../parts/figures";
import { Table } from "../parts/table";
import type { Position, WorkingOrder } from "../types";
import { useWords } from "../words";
import { ActDialog, Said } from "./dialog";
import { NumberField, SelectField } from "./fields";

export function CancelOrder({ id, order }: { id: string; order: WorkingOrder }) {
  const t = useWords();
  return (
    <ActDialog
      title={t.acts.cancel}
      subject={`${id} · ${order.order}`}
      danger
      request={() => ({ command: "cancel", operands: [id, order.order] })}
      effect={() => <Table columns={termsColumns(t)} rows={[order]} />}
    />
  );
}

export function ClosePosition({ id, held, side }: { id: string; held: Position; side: "long" | "short" }) {
  const t = useWords();
  const { today, yesterday } = held[side];
  const offsets = held.splits_today
    ? { ...(yesterday && { close_yesterday: t.detail.yesterday }), ...(today && { close_today: t.detail.today }) }
    : { close: t.offsets.close };
  const [offset, setOffset] = useState(Object.keys(offsets)[0] ?? "close");
  const [typedLots, setLots] = useState("");
  const [typedPrice, setPrice] = useState(String(held.last ?? ""));
  const [lots, price] = [readDecimal(typedLots, 0), readDecimal(typedPrice, 4)];
  const direction = side === "long" ? "sell" : "buy";
  const terms = { symbol: held.symbol, side: direction, offset, lots: Number(lots), price: Number(price) };
  return (
    <ActDialog
      title={t.acts.close}
      subject={`${id} · ${held.symbol} · ${t.sides[side]}`}
      danger
      request={() =>
        lots && price
          ? { command: "order", operands: [id, direction, offset, held.symbol, lots, price] }
          : t.dialog.badNumber(lots ? 4 : 0)
      }
      effect={(dryRun) => (
        <>
          <Table columns={termsColumns(t)} rows={[terms]} />
          {dryRun && <Said outcome={dryRun} />}
        </>
      )}
    >
      <p class="aside">
        {t.detail.today} {today} · {t.detail.yesterday} {yesterday}
      </p>
      {held.splits_today && (
        <SelectField<string>
          label={t.dialog.offset}
          name="offset"
          labels={offsets}
          value={offset}
          onChange={setOffset}
        />
      )}
      <div class="pair">
        <NumberField label={t.lots} name="lots" value={typedLots} onChange={setLots} />
        <NumberField label={t.price} name="price" value={typedPrice} onChange={setPrice} />
      </div>
    </ActDialog>
  );
}
