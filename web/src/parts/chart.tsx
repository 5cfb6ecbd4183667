/** Lines over time. The hours in which the market is shut are cut out. */
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { moment } from "../format";

const LONGEST_GAP_MS = 600_000;
const DAY_MS = 86_400_000;

export type Point = [time: number, ...values: (number | null)[]];

interface ChartProps {
  labels: string[];
  points: Point[];
  format: (value: number) => string;
  formatAxis: (value: number) => string;
  isLogarithmic?: boolean;
}

function toColumns(points: Point[], lines: number): uPlot.AlignedData {
  let place = 0;
  const places = points.map(([time], at) => {
    place += Math.min(time - (points[at - 1]?.[0] ?? time), LONGEST_GAP_MS);
    return place;
  });
  return [places, ...Array.from({ length: lines }, (_, line) => points.map((point) => point[line + 1] ?? null))];
}

function options(element: HTMLElement, props: { current: ChartProps }): uPlot.Options {
  const colour = (name: string) => () => getComputedStyle(element).getPropertyValue(name);
  const grid = { stroke: colour("--rule"), width: 1 };
  const axis = { stroke: colour("--faint"), font: "11px system-ui, sans-serif", grid, ticks: { show: false } };
  const timeAt = (index: number) => props.current.points[index]?.[0] ?? 0;
  const label = (plot: uPlot, place: number) => {
    const index = plot.valToIdx(place);
    const text = moment(timeAt(index) + place - (plot.data[0][index] ?? 0));
    return timeAt(plot.data[0].length - 1) - timeAt(0) > DAY_MS ? text.slice(5, 16) : text.slice(11);
  };
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    padding: [8, 26, 0, 0],
    cursor: { y: false, drag: { x: false, y: false } },
    scales: { x: { time: false }, y: props.current.isLogarithmic ? { distr: 3 } : {} },
    axes: [
      {
        ...axis,
        size: 24,
        space: 100,
        incrs: [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 14_400, 86_400, 864_000].map((s) => s * 1000),
        grid: { show: false },
        values: (plot, places) => places.map((place) => label(plot, place)),
      },
      {
        ...axis,
        size: 60,
        space: 26,
        ...(props.current.isLogarithmic && { grid: { ...grid, filter: onlyPowersOfTen }, filter: onlyPowersOfTen }),
        values: (_, values) => values.map((value) => (value == null ? "" : props.current.formatAxis(value))),
      },
    ],
    series: [
      { label: " ", value: (_plot, _place, _line, index) => (index === null ? "" : moment(timeAt(index))) },
      ...props.current.labels.map((text, line) => ({
        label: text,
        stroke: colour(line ? "--second-line" : "--accent"),
        width: line ? 1.25 : 2,
        points: { show: false },
        spanGaps: true,
        value: (_: uPlot, value: number | null) => (value === null ? "" : props.current.format(value)),
      })),
    ],
  };
}

const onlyPowersOfTen = (_: uPlot, values: number[]) =>
  values.map((value) => (Number.isInteger(Math.log10(value)) ? value : null));

/** Give it a new key when its labels change. */
export function Chart(given: ChartProps) {
  const frame = useRef<HTMLDivElement | null>(null);
  const plot = useRef<uPlot | null>(null);
  const props = useRef(given);
  props.current = given;
  useEffect(() => {
    const element = frame.current;
    if (!element) return;
    const made = new uPlot(options(element, props), [], element);
    const observer = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: element.clientHeight }),
    );
    observer.observe(element);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, []);
  useEffect(() => {
    plot.current?.setData(toColumns(given.points, given.labels.length));
  }, [given.points, given.labels.length]);
  return <div class="chart" ref={frame} />;
}
