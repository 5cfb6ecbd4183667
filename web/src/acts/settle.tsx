import { useState } from "preact/hooks";
import { tradingDay, useDesk } from "../context";
import { day, price, readDecimal } from "../format";
import { figure, Table } from "../parts/table";
import type { ActRequest, Contract } from "../types";
import { useWords } from "../words";
import { ActDialog, Said } from "./dialog";

const FILE_BYTES_MAX = 700_000;

/** The server reads the bytes, whatever their encoding. */
const toBase64 = (file: File): Promise<string> =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = reject;
    reader.readAsDataURL(file);
  });

export function Settle({ held }: { held: Contract[] }) {
  const t = useWords();
  const { overview } = useDesk();
  const [today] = useState(tradingDay(overview));
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [flags, setFlags] = useState<string[]>([]);
  const [nextDay, setNextDay] = useState("");
  const [file, setFile] = useState<{ prices?: string; isTooLarge?: boolean }>({});
  const given = Object.entries(typed).filter(([, text]) => text.trim());

  function request(): ActRequest | string {
    const wrong = given.find(([, text]) => !(Number(readDecimal(text, 4)) > 0));
    if (wrong) return `${wrong[0]}: ${t.dialog.badNumber(4)}`;
    if (file.isTooLarge) return t.dialog.fileTooLarge;
    const prices = given.map(([symbol, text]) => `${symbol}=${readDecimal(text, 4)}`);
    const operands = nextDay ? [nextDay.replaceAll("-", ""), ...prices] : prices;
    return { command: "settle", operands, flags, prices: file.prices };
  }

  async function choose(chosen?: File): Promise<void> {
    const isTooLarge = (chosen?.size ?? 0) > FILE_BYTES_MAX;
    setFile(chosen && !isTooLarge ? { prices: await toBase64(chosen) } : { isTooLarge });
  }

  const priceField = ({ symbol }: Contract) => (
    <input
      name={symbol}
      aria-label={symbol}
      inputMode="decimal"
      autocomplete="off"
      onInput={(event) => setTyped({ ...typed, [symbol]: event.currentTarget.value })}
    />
  );

  return (
    <ActDialog
      title={t.acts.settle}
      subject={day(today)}
      danger
      request={request}
      effect={(dryRun) => (
        <>
          <p>{flags.includes("amend") ? t.dialog.amendEffect : t.dialog.settleEffect(day(today))}</p>
          {dryRun && <Said outcome={dryRun} />}
        </>
      )}
    >
      <label>
        {t.dialog.settleFile}
        <input name="prices" type="file" onChange={(event) => choose(event.currentTarget.files?.[0])} />
      </label>
      <div class="prices">
        <Table
          columns={[
            { head: t.symbol, cell: (row) => <b>{row.symbol}</b> },
            figure<Contract>(t.contracts.preSettle, (row) => price(row.pre_settle)),
            figure<Contract>(t.last, (row) => price(row.last)),
            figure(t.dialog.settlePrice, priceField),
          ]}
          rows={held}
        />
      </div>
      <label>
        {t.dialog.nextDay}
        <input name="day" type="date" onInput={(event) => setNextDay(event.currentTarget.value)} />
      </label>
      {Object.entries(t.dialog.settleFlags).map(([flag, label]) => (
        <label key={flag} class="check">
          <input
            name={flag}
            type="checkbox"
            onChange={(e) => setFlags(e.currentTarget.checked ? [...flags, flag] : flags.filter((one) => one !== flag))}
          />
          {label}
        </label>
      ))}
    </ActDialog>
  );
}
