import "uplot/dist/uPlot.min.css";
import "../style/chart.css";
import { useLayoutEffect, useState } from "preact/hooks";
import uPlot from "uplot";
import { number } from "../core/format";
import { isDark } from "../core/theme";
import type { Maybe } from "../core/types";
import type { Tone } from "../parts/status";
import { useWidth } from "./size";

export interface ChartPoint {
  at: string;
  value: Maybe<number>;
  tone?: Tone;
  remark: string;
}

export interface Threshold {
  name: string;
  value: number;
  tone: Tone;
}

interface ChartProps {
  label: string;
  points: ChartPoint[]; // oldest first
  thresholds?: Threshold[];
  ceiling?: number;
  daily?: boolean;
  height?: number;
}

/** A canvas cannot read CSS variables. */
function colour(holder: HTMLElement, name: string) {
  holder.style.color = `var(--${name})`;
  return getComputedStyle(holder).color;
}

function drawMarks(plot: uPlot, { points, thresholds = [] }: ChartProps, holder: HTMLElement) {
  const { ctx, bbox } = plot;
  const pixel = uPlot.pxRatio;
  ctx.save();
  ctx.lineWidth = pixel;
  ctx.textAlign = "left";
  ctx.textBaseline = "bottom";
  ctx.setLineDash([4 * pixel, 4 * pixel]);
  for (const { name, value, tone } of thresholds) {
    const y = plot.valToPos(value, "y", true);
    ctx.strokeStyle = ctx.fillStyle = colour(holder, tone);
    ctx.stroke(new Path2D(`M${bbox.left},${y}h${bbox.width}`));
    ctx.fillText(`${name} at ${number(value)}`, bbox.left + 6 * pixel, y - 3 * pixel);
  }
  points.forEach(({ value, tone }, place) => {
    if (value == null) return;
    ctx.fillStyle = colour(holder, tone ? `${tone}-fill` : "accent");
    ctx.beginPath();
    const x = plot.valToPos(plot.data[0][place], "x", true);
    ctx.arc(x, plot.valToPos(value, "y", true), (tone ? 4 : 3) * pixel, 0, 2 * Math.PI);
    ctx.fill();
  });
  ctx.restore();
}

function valueRange({ points, thresholds = [], ceiling }: ChartProps): [number, number] {
  const values = [...points, ...thresholds].flatMap(({ value }) => value ?? []);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return ceiling
    ? [Math.max(0, Math.min(least, ceiling) - 10), ceiling]
    : [Math.min(0, least), Math.max(0, most) * 1.15 || 1];
}

export function Chart(props: ChartProps) {
  const [holder, width] = useWidth();
  const [hovered, hover] = useState<Maybe<number>>(null);
  const dark = isDark.use();
  useLayoutEffect(() => {
    const element = holder.current;
    if (!element || !width) return;
    const times = props.points.map(({ at }) => Date.parse(at) / 1000);
    const margin = (times[times.length - 1] - times[0]) / 50 || 3600;
    const format = new Intl.DateTimeFormat(
      "en",
      props.daily || margin > 5000
        ? { month: "short", day: "numeric", timeZone: props.daily ? "UTC" : undefined }
        : { timeStyle: margin < 10 ? "medium" : "short", hourCycle: "h23" },
    );
    const axis = {
      stroke: colour(element, "muted"),
      ticks: { show: false },
      font: "11px Inter, system-ui",
    };
    const options: uPlot.Options = {
      width,
      height: props.height ?? 220,
      legend: { show: false },
      cursor: { y: false, drag: { x: false } },
      scales: {
        x: { range: [times[0] - margin, times[times.length - 1] + margin] },
        y: { range: valueRange(props) },
      },
      axes: [
        {
          ...axis,
          size: 28,
          space: 70,
          grid: { show: false },
          values: (_, at) =>
            at
              .map((time) => format.format(time * 1000))
              .map((label, place, all) => (label === all[place - 1] ? "" : label)),
        },
        { ...axis, size: 44, grid: { stroke: colour(element, "line"), width: 1 } },
      ],
      series: [
        {},
        {
          stroke: colour(element, "accent"),
          fill: colour(element, "accent-wash"),
          width: 2,
          points: { show: false },
        },
      ],
      hooks: {
        draw: [(plot) => drawMarks(plot, props, element)],
        setCursor: [(plot) => hover(plot.cursor.idx)],
      },
    };
    const plot = new uPlot(options, [times, props.points.map(({ value }) => value)], element);
    return () => plot.destroy();
  }, [JSON.stringify(props), width, dark]);
  const point = props.points[hovered ?? props.points.length - 1];
  const moment = new Date(point?.at);
  return (
    <figure class="chart">
      <div ref={holder} role="img" aria-label={props.label} />
      <figcaption class="muted">
        {props.daily
          ? moment.toLocaleDateString("en", { dateStyle: "medium", timeZone: "UTC" })
          : moment.toLocaleString()}
        : <b>{number(point?.value)}</b> · {point?.remark}
      </figcaption>
    </figure>
  );
}
