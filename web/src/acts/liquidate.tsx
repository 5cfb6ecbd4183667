import { useState } from "preact/hooks";
import { money, percent } from "../format";
import { Money, termsColumns } from "../parts/figures";
import { Table } from "../parts/table";
import type { Plan, Standing } from "../types";
import { named, useWords } from "../words";
import { ActDialog } from "./dialog";
import { Changes, SelectField } from "./fields";

/** A plan's is a fraction. */
const ratio = ({ risk_ratio }: Standing) => (risk_ratio === null ? "∞" : percent(100 * risk_ratio));

function PlanView({ plan }: { plan: Plan }) {
  const t = useWords();
  const { before, after, closes } = plan;
  return (
    <>
      {plan.cancel_count > 0 && <h3>{t.dialog.planCancels(plan.cancel_count)}</h3>}
      {plan.lots > 0 && <h3>{t.dialog.planCloses(plan.lots)}</h3>}
      {plan.lots > 0 && (
        <Table<Plan["closes"][number]>
          columns={[
            ...termsColumns<Plan["closes"][number]>(t),
            closes.some((each) => each.at_limit) && { head: "", cell: (row) => row.at_limit && t.dialog.atLimit },
          ]}
          rows={closes}
        />
      )}
      {plan.working_lots > 0 && <p>{t.dialog.planWorking(plan.working_lots)}</p>}
      {plan.lots + plan.cancel_count === 0 && <p>{t.dialog.planNothing}</p>}
      <Changes
        rows={[
          [t.available, <Money value={before.available} />, <Money value={after.available} />],
          [t.margin, money(before.margin), money(after.margin)],
          [t.riskRatio, ratio(before), ratio(after)],
        ]}
      />
      {plan.obstacles.map(({ symbol, cause }) => (
        <p key={symbol} class="notice warn">
          {symbol}: {named(t.dialog.obstacles, cause)}
        </p>
      ))}
      {!plan.enough && <p class="notice bad">{t.dialog.planShort}</p>}
    </>
  );
}

export function Liquidate({ id }: { id: string }) {
  const t = useWords();
  const [pricing, setPricing] = useState<"ticks" | "at-limit">("ticks");
  return (
    <ActDialog
      title={t.acts.liquidate}
      subject={id}
      danger
      request={() => ({ command: "liquidate", operands: [id], flags: pricing === "ticks" ? [] : [pricing] })}
      effect={(dryRun) => dryRun?.plan && <PlanView plan={dryRun.plan} />}
    >
      <p>{t.dialog.liquidateHint}</p>
      <SelectField
        label={t.dialog.pricing}
        name="pricing"
        labels={t.dialog.pricings}
        value={pricing}
        onChange={setPricing}
      />
    </ActDialog>
  );
}
