/** Pieces of the acts' forms and previews. */
import type { ComponentChild } from "preact";
import { figure, Table } from "../parts/table";
import { useWords } from "../words";

interface FieldProps<Value> {
  label: string;
  name: string;
  value: Value;
  onChange: (value: Value) => void;
}

export const NumberField = ({ label, name, value, onChange }: FieldProps<string>) => (
  <label>
    {label}
    <input
      name={name}
      inputMode="decimal"
      autocomplete="off"
      value={value}
      onInput={(e) => onChange(e.currentTarget.value)}
    />
  </label>
);

export function SelectField<Key extends string>(props: FieldProps<Key> & { labels: Partial<Record<Key, string>> }) {
  return (
    <label>
      {props.label}
      <select name={props.name} value={props.value} onChange={(e) => props.onChange(e.currentTarget.value as Key)}>
        {(Object.keys(props.labels) as Key[]).map((key) => (
          <option key={key} value={key}>
            {props.labels[key]}
          </option>
        ))}
      </select>
    </label>
  );
}

type Change = [label: string, now: ComponentChild, after: ComponentChild];

export function Changes({ rows }: { rows: Change[] }) {
  const t = useWords();
  const columns = [
    { head: "", cell: (row: Change) => row[0] },
    figure<Change>(t.dialog.now, (row) => row[1]),
    figure<Change>(t.dialog.after, (row) => <b>{row[2]}</b>),
  ];
  return <Table columns={columns} rows={rows} />;
}
