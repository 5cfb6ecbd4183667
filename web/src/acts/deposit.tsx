import { useState } from "preact/hooks";
import { percent, readDecimal, roughly, signedMoney } from "../format";
import { Money } from "../parts/figures";
import { useAccount } from "../poll";
import { useWords } from "../words";
import { ActDialog } from "./dialog";
import { Changes, NumberField, SelectField } from "./fields";

function Effect({ id, amount }: { id: string; amount: number }) {
  const t = useWords();
  const { data: account } = useAccount(id);
  if (!account) return <p class="empty">{t.loading}</p>;
  const { balance, available, margin } = account;
  const ratio = balance + amount > 0 ? (100 * margin) / (balance + amount) : null;
  return (
    <>
      <p class="amount">
        {signedMoney(amount)} <small>{roughly(amount, t.language)}</small>
      </p>
      <Changes
        rows={[
          [t.balance, <Money value={balance} />, <Money value={balance + amount} />],
          [t.available, <Money value={available} />, <Money value={available + amount} />],
          [t.riskRatio, percent(account.risk_ratio), percent(ratio)],
        ]}
      />
      {amount < 0 && available + amount < 0 && <p class="notice warn">{t.dialog.overdrawn}</p>}
    </>
  );
}

export function Deposit({ id }: { id: string }) {
  const t = useWords();
  const [direction, setDirection] = useState<"in" | "out">("in");
  const [typed, setTyped] = useState("");
  const size = readDecimal(typed, 2);
  const amount = `${direction === "out" ? "-" : ""}${size}`;
  return (
    <ActDialog
      title={t.dialog.directions[direction]}
      subject={id}
      request={() => (Number(size) > 0 ? { command: "deposit", operands: [id, amount] } : t.dialog.badNumber(2))}
      effect={() => <Effect id={id} amount={Number(amount)} />}
    >
      <SelectField
        label={t.dialog.direction}
        name="direction"
        labels={t.dialog.directions}
        value={direction}
        onChange={setDirection}
      />
      <NumberField label={t.dialog.amount} name="amount" value={typed} onChange={setTyped} />
    </ActDialog>
  );
}
