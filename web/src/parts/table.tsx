import type { ComponentChild, ComponentChildren } from "preact";
import type { Polled } from "../poll";
import { explain, useWords } from "../words";

export interface Column<Row> {
  head: ComponentChild;
  cell: (row: Row) => ComponentChild;
  /** "figure" aligns to the right, and "prose" wraps. */
  kind?: "figure" | "prose";
}

interface TableProps<Row> {
  columns: (Column<Row> | false)[];
  rows: Row[];
  /** With it, a row keeps its element as it moves, so a click stays with the row on which it began. */
  keyOf?: (row: Row) => string;
  classOf?: (row: Row) => string;
  onChoose?: (row: Row) => void;
  empty?: string;
}

export function Table<Row>({ columns, rows, keyOf, classOf, onChoose, empty }: TableProps<Row>) {
  const shown = columns.filter((column) => column !== false);
  if (rows.length === 0 && empty) return <p class="empty">{empty}</p>;
  return (
    <table>
      <thead>
        <tr>
          {shown.map((column, at) => (
            <th key={at} class={column.kind}>
              {column.head}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, place) => (
          <tr key={keyOf?.(row) ?? place} class={classOf?.(row)} onClick={onChoose && (() => onChoose(row))}>
            {shown.map((column, at) => (
              <td key={at} class={column.kind}>
                {column.cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export const figure = <Row,>(head: ComponentChild, cell: (row: Row) => ComponentChild): Column<Row> => ({
  head,
  cell,
  kind: "figure",
});

interface LoadedProps<Data> {
  from: Polled<Data>;
  isLive?: boolean;
  children: (data: Data) => ComponentChildren;
}

/** Shows a document once it has come, and greys it when it is no longer live. */
export function Loaded<Data>({ from, isLive = true, children }: LoadedProps<Data>) {
  const t = useWords();
  if (!from.data) return <p class="empty">{from.refusal ? explain(t, from.refusal) : t.loading}</p>;
  return <div class={from.isFresh && isLive ? "scroll" : "scroll stale"}>{children(from.data)}</div>;
}
