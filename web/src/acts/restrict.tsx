/** Halt, close-only, resume and cancel-all, for one account or for all. */
import { useDesk } from "../context";
import { count } from "../format";
import { Marks } from "../parts/figures";
import { useAccount } from "../poll";
import type { Command } from "../types";
import { useWords } from "../words";
import { ActDialog } from "./dialog";

const COMMANDS = { halt: "halt", closeOnly: "halt", resume: "resume", cancelAll: "cancel-all" } satisfies Record<
  string,
  Command
>;

function OneAccount({ id }: { id: string }) {
  const t = useWords();
  const { data: account } = useAccount(id);
  if (!account) return null;
  return (
    <p>
      <b>{id}</b> {account.owner} · {t.detail.tabs.working} {count(account.working_orders)} <Marks of={account} />
    </p>
  );
}

function AllAccounts() {
  const t = useWords();
  const { totals, partitions } = useDesk().overview;
  const working = partitions.reduce((sum, each) => sum + each.working_orders, 0);
  return (
    <p>
      <b>{t.list.accounts(count(totals.accounts))}</b> · {t.detail.tabs.working} {count(working)}
    </p>
  );
}

export function Restrict({ how, id }: { how: keyof typeof COMMANDS; id?: string }) {
  const t = useWords();
  return (
    <ActDialog
      title={t.acts[how]}
      subject={id}
      danger={how !== "resume"}
      request={() => ({
        command: COMMANDS[how],
        operands: id ? [id] : [],
        flags: how === "closeOnly" ? ["close-only"] : [],
      })}
      effect={() => (
        <>
          {id ? <OneAccount id={id} /> : <AllAccounts />}
          <p>
            {t.effects[how]} {how === "resume" && !id && t.effects.resumeAll}
          </p>
        </>
      )}
    />
  );
}
