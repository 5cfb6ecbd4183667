/** Who did what, and the exports of a whole day. */
import { useState } from "preact/hooks";
import { tradingDay, useDesk } from "../context";
import { day } from "../format";
import { Choice, ExportButton } from "../parts/buttons";
import { RecordTable } from "../parts/records";
import { recordsPath } from "../poll";
import { useWords } from "../words";

export function Audit() {
  const t = useWords();
  const { overview, isLive } = useDesk();
  const [kind, setKind] = useState<"acts" | "logins">("acts");
  const [chosen, choose] = useState(0);
  const exported = chosen || tradingDay(overview);
  return (
    <section class="panel">
      <header>
        <Choice look="tabs" labels={t.records.kinds} value={kind} onChange={setKind} />
        <label class="check">
          {t.records.day}
          <input type="date" onChange={(event) => choose(Number(event.currentTarget.value.replaceAll("-", "")))} />
        </label>
        <span class="end">
          {(["orders", "trades"] as const).map((each) => (
            <ExportButton
              key={each}
              path={recordsPath("records.csv", { kind: each, day: exported })}
              name={`${each}-${exported}`}
            >
              {`${t.records.exports[each]} ${day(exported).slice(5)}`}
            </ExportButton>
          ))}
          <ExportButton path={recordsPath("records.csv", { kind, day: chosen })} name={`${kind}-${chosen || "all"}`} />
        </span>
      </header>
      <RecordTable key={`${kind}${chosen}`} query={{ kind, day: chosen }} isLive={isLive} />
    </section>
  );
}
