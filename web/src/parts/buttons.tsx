import type { ComponentChild } from "preact";
import { useState } from "preact/hooks";
import { asRefusal, download } from "../api";
import { useDesk } from "../context";
import type { Command } from "../types";
import { explain, useWords } from "../words";

interface ActButtonProps {
  command: Command;
  dialog: ComponentChild;
  danger?: boolean;
  disabled?: boolean;
  children: string;
}

/** The server and the cores refuse what a role may not do. This only spares the operator the try. */
export function ActButton({ command, dialog, danger, disabled, children }: ActButtonProps) {
  const t = useWords();
  const { overview, show } = useDesk();
  const isAllowed = overview.commands.includes(command);
  return (
    <button
      type="button"
      class={danger ? "danger" : ""}
      disabled={!isAllowed || disabled}
      title={isAllowed ? undefined : t.dialog.notAllowed}
      onClick={() => show(dialog)}
    >
      {children}
    </button>
  );
}

export function ExportButton({ path, name, children }: { path: string; name: string; children?: string }) {
  const t = useWords();
  const [isBusy, setBusy] = useState(false);
  const [complaint, setComplaint] = useState("");
  async function save(): Promise<void> {
    setBusy(true);
    try {
      setComplaint((await download(path, `${name}.csv`)) ? "" : t.records.partial);
    } catch (error) {
      setComplaint(explain(t, asRefusal(error)));
    }
    setBusy(false);
  }
  return (
    <>
      {complaint && (
        <small class="short" role="alert">
          {complaint}
        </small>
      )}
      <button type="button" disabled={isBusy} onClick={save}>
        {children ?? t.records.export}
      </button>
    </>
  );
}

interface ChoiceProps<Key extends string> {
  labels: Record<Key, string>;
  value: Key;
  onChange: (value: Key) => void;
  counts?: Partial<Record<Key, number>>;
  look?: "chips" | "tabs";
}

export function Choice<Key extends string>({ labels, value, onChange, counts, look = "chips" }: ChoiceProps<Key>) {
  return (
    <span class={look}>
      {(Object.keys(labels) as Key[]).map((key) => (
        <button key={key} type="button" aria-pressed={key === value} onClick={() => onChange(key)}>
          {labels[key]}
          {counts?.[key] ? <small>{counts[key]}</small> : null}
        </button>
      ))}
    </span>
  );
}
