import { useState } from "preact/hooks";
import { count, NONE, readDecimal } from "../format";
import type { Account } from "../types";
import { useWords } from "../words";
import { ActDialog } from "./dialog";
import { Changes, NumberField, SelectField } from "./fields";

/** With no account, it sets a default. */
export function SetLimit({ account }: { account?: Account }) {
  const t = useWords();
  const { free_messages: _, ...limits } = t.limits;
  const { scopes, values } = t.dialog;
  const [limit, setLimit] = useState<keyof typeof limits>("max_position");
  const [scope, setScope] = useState<"own" | "group">("own");
  const [kind, setKind] = useState<keyof typeof values>("count");
  const [typed, setTyped] = useState("");
  const value = kind === "count" ? readDecimal(typed, 0) : kind;
  const isGroup = scope === "group";
  const scopeLabels = account
    ? { own: scopes.account, ...(account.owner && { group: `${scopes.group} (${account.owner})` }) }
    : { own: scopes.accounts, group: scopes.groups };
  const use = account?.limits.find((each) => each.limit === limit && each.of_group === isGroup);
  const whose = account ? [isGroup ? account.owner : account.id] : [];
  return (
    <ActDialog
      title={account ? t.acts.limit : t.actsOnAll.limit}
      subject={whose[0]}
      request={() =>
        value === null
          ? t.dialog.badNumber(0)
          : { command: "limit", operands: [...whose, `${limit}=${value}`], flags: isGroup ? ["group"] : [] }
      }
      effect={() => (
        <>
          <p>
            {t.dialog.appliesTo}: <b>{scopeLabels[scope]}</b> {!account && t.dialog.defaultHint}
          </p>
          <Changes
            rows={[
              [
                limits[limit],
                use ? count(use.allowed) : account ? values.off : NONE,
                kind === "count" ? count(Number(value)) : values[kind],
              ],
            ]}
          />
          {use && use.used >= Number(value) && <p class="notice warn">{t.dialog.alreadyOver(count(use.used))}</p>}
        </>
      )}
    >
      <SelectField label={t.detail.limit} name="limit" labels={limits} value={limit} onChange={setLimit} />
      <SelectField label={t.dialog.appliesTo} name="scope" labels={scopeLabels} value={scope} onChange={setScope} />
      <div class="pair">
        <SelectField
          label={t.dialog.value}
          name="kind"
          labels={account ? values : { count: values.count, off: values.off }}
          value={kind}
          onChange={setKind}
        />
        {kind === "count" && <NumberField label={t.detail.allowed} name="value" value={typed} onChange={setTyped} />}
      </div>
    </ActDialog>
  );
}
