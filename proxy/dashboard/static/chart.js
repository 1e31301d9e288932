// Line and bar charts, drawn at their container's size. The arrow keys do what the pointer does.

import { html, swatch, tint } from "./ui.js";
import { useLayoutEffect, useRef, useState } from "./vendor/hooks.js";

const MARGIN = { top: 10, right: 10, bottom: 22, left: 50 };
const TIP_WIDTH = 220;
const LABEL_WIDTH = 80;
const WIDEST_BAR = 44;

// Round values from zero to just past `most`.
function ticks(most, wanted) {
  const rough = (most || 1) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((m) => m * power).find((each) => each >= rough);
  return Array.from({ length: Math.ceil((most || 1) / step) + 1 }, (_, i) => i * step);
}

export const legend = (entries) =>
  html`<div class="legend">
    ${entries.map(({ label, hue }) => html`<span>${swatch(hue)}${label}</span>`)}
  </div>`;

function useWidth(box) {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry.contentRect.width));
    observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  return width;
}

function frameOf({ series, height, bars }, width) {
  const count = series[0].values.length;
  const [left, right] = [MARGIN.left, Math.max(width - MARGIN.right, MARGIN.left + 1)];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const stacked = (a, b) => (bars ? a + Math.max(b, 0) : Math.max(a, b));
  const peaks = series[0].values.map((_, i) => series.map((s) => s.values[i]).reduce(stacked, 0));
  const levels = ticks(peaks.reduce((a, b) => Math.max(a, b), 0), 5);
  const slot = (right - left) / count;
  const x = (i) => left + slot * (i + 0.5);
  const y = (value) => bottom - ((bottom - top) * value) / levels.at(-1);
  return { count, left, right, top, bottom, levels, slot, x, y };
}

// `series` is [{label, hue, values}], and `marks` maps an index to the words for it.
export function Chart(options) {
  const { title, series, height, bars, chosen, onPick } = options;
  const box = useRef();
  const frame = frameOf(options, useWidth(box));
  const [pointed, setPointed] = useState(null);
  const within = (i) => Math.max(0, Math.min(frame.count - 1, i));
  const at = pointed === null ? null : within(pointed);
  const under = ({ clientX }) =>
    within(Math.floor((clientX - box.current.getBoundingClientRect().left - frame.left) / frame.slot));
  const press = (event) => {
    const from = at ?? frame.count;
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: frame.count }[event.key];
    if (event.key === "Enter" && at !== null) onPick?.(at);
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    setPointed(within(to));
  };
  return html`<div class="chart ${onPick ? "picks" : ""}" ref=${box} style=${{ height: `${height}px` }}>
    <svg role="img" aria-label="${title}. Use the arrow keys to read it." tabindex="0"
      onPointerMove=${(event) => setPointed(under(event))} onPointerLeave=${() => setPointed(null)}
      onClick=${(event) => onPick?.(under(event))} onKeyDown=${press} onBlur=${() => setPointed(null)}>
      <g>${axes(options, frame)}</g>
      <g>${at !== null && upright(frame, at, "cursor")}</g>
      <g>${bars ? stacks(series, frame) : lines(options, frame)}</g>
      <g>${chosen >= 0 && upright(frame, chosen, "chosen")}</g>
    </svg>
    <div aria-live="polite">${at !== null && tip(options, frame, at)}</div>
  </div>`;
}

const upright = ({ x, top, bottom }, i, kind) =>
  html`<line class=${kind} x1=${x(i)} x2=${x(i)} y1=${top} y2=${bottom} />`;

function axes({ format, height, label = (i) => i + 1 }, { count, left, right, levels, x, y }) {
  const labelled = ticks(count, (right - left) / LABEL_WIDTH).filter(
    (n) => Number.isInteger(n) && n && n <= count && (count < 3 || x(n - 1) < right - 10),
  );
  return [
    levels.map(
      (level) =>
        html`<line class="grid" x1=${left} x2=${right} y1=${y(level)} y2=${y(level)} />
          <text x=${left - 8} y=${y(level) + 4} text-anchor="end">
            ${format(level).replace(/\.0+(?=\D|$)/, "")}
          </text>`,
    ),
    labelled.map((n) => html`<text x=${x(n - 1)} y=${height - 4} text-anchor="middle">${label(n - 1)}</text>`),
  ];
}

function stacks(series, { slot, x, y }) {
  const width = Math.min(WIDEST_BAR, 0.72 * slot);
  return series[0].values.map((_, i) => {
    let level = 0;
    return series.map(({ hue, values }) => {
      const base = y(level);
      level += Math.max(values[i], 0);
      return html`<rect class="bar" style=${tint(hue)} x=${x(i) - width / 2} y=${y(level)}
        width=${width} height=${base - y(level)} rx="2" />`;
    });
  });
}

function lines({ series, marks }, frame) {
  const { count, bottom, x, y } = frame;
  const dot = (i, value, hue) =>
    html`<circle class="dot" style=${tint(hue)} cx=${x(i)} cy=${y(value)} r="4.5" />`;
  return [
    series.map(({ values, hue }) => {
      const points = values.map((value, i) => `${x(i).toFixed(1)},${y(value).toFixed(1)}`).join(" ");
      return html`<g style=${tint(hue)}>
        <polygon class="area" points="${x(0)},${bottom} ${points} ${x(count - 1)},${bottom}" />
        <polyline class="series" points=${points} />
        ${dot(count - 1, values.at(-1), hue)}
      </g>`;
    }),
    [...(marks?.keys() ?? [])].map((i) => [
      upright(frame, i, "compaction"),
      dot(i, series.at(-1).values[i], "mark"),
    ]),
  ];
}

function tip({ series, marks, format, caption }, { x, right }, i) {
  const beside = x(i) > right / 2 ? x(i) - TIP_WIDTH - 12 : x(i) + 12;
  const left = Math.max(0, Math.min(beside, right - TIP_WIDTH));
  return html`<div class="tip" style=${{ left: `${left}px`, width: `${TIP_WIDTH}px` }}>
    <div class="quiet">${caption(i)}</div>
    ${series.map(
      ({ label, hue, values }) =>
        html`<div class="spread"><span>${swatch(hue)}${label}</span><b>${format(values[i])}</b></div>`,
    )}
    ${marks?.has(i) && html`<div>${swatch("mark")}${marks.get(i)}</div>`}
  </div>`;
}
