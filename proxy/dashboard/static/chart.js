// A line chart by call, drawn at its container's size.

import { h, present, svg, swatch } from "./dom.js";

const MARGIN = { top: 10, right: 10, bottom: 22, left: 50 };
const TIP_WIDTH = 210;

// Round values from zero to just past `most`.
function ticks(most, wanted) {
  const rough = (most || 1) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((m) => m * power).find((each) => each >= rough);
  return Array.from({ length: Math.ceil((most || 1) / step) + 1 }, (_, i) => i * step);
}

// `series` is [{label, hue, values}], and `marks` maps an index to the words for it.
export function chart(options) {
  const box = h("div", { class: "chart", style: { height: `${options.height}px` } });
  new ResizeObserver(() => box.clientWidth && draw(box, options)).observe(box);
  return box;
}

export const legend = (entries) =>
  h(
    "div",
    { class: "legend" },
    entries.map(({ label, hue }) => h("span", {}, swatch(hue), label)),
  );

function draw(box, options) {
  const { title, series, marks, format, height } = options;
  const count = series[0].values.length;
  const [left, right] = [MARGIN.left, box.clientWidth - MARGIN.right];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const levels = ticks(
    series.flatMap((s) => s.values).reduce((a, b) => Math.max(a, b), 0),
    5,
  );
  const x = (i) => left + (right - left) * (count > 1 ? i / (count - 1) : 0.5);
  const y = (value) => bottom - ((bottom - top) * value) / levels.at(-1);
  const upright = (i, kind) =>
    svg("line", { class: kind, x1: x(i), x2: x(i), y1: top, y2: bottom });
  const dot = (i, value, hue) =>
    svg("circle", { class: "dot", hue, cx: x(i), cy: y(value), r: 4.5 });
  const numbers = ticks(count, (right - left) / 70).filter(
    (n) => Number.isInteger(n) && n && n <= count,
  );

  const cursor = svg("g");
  const tip = h("div", { class: "tip", hidden: true });
  const point = (event) => {
    const across = (event.clientX - box.getBoundingClientRect().left - left) / (right - left);
    const i = Math.max(0, Math.min(count - 1, Math.round(across * (count - 1))));
    cursor.replaceChildren(upright(i, "cursor"), ...series.map((s) => dot(i, s.values[i], s.hue)));
    tip.replaceChildren(...present(describe(i, options)));
    tip.style.left = `${Math.max(0, x(i) > right / 2 ? x(i) - TIP_WIDTH - 12 : x(i) + 12)}px`;
    tip.hidden = false;
  };
  const leave = () => {
    cursor.replaceChildren();
    tip.hidden = true;
  };

  const picture = svg(
    "svg",
    { role: "img", "aria-label": title, onpointermove: point, onpointerleave: leave },
    levels.map((level) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(level), y2: y(level) }),
      svg(
        "text",
        { x: left - 8, y: y(level) + 4, "text-anchor": "end" },
        format(level).replace(/\.0+(?=\D|$)/, ""),
      ),
    ]),
    numbers.map((n) => svg("text", { x: x(n - 1), y: height - 4, "text-anchor": "middle" }, n)),
    series.map(({ values, hue }) => {
      const points = values
        .map((value, i) => `${x(i).toFixed(1)},${y(value).toFixed(1)}`)
        .join(" ");
      return [
        svg("polygon", {
          class: "area",
          hue,
          points: `${x(0)},${bottom} ${points} ${x(count - 1)},${bottom}`,
        }),
        svg("polyline", { class: "series", hue, points }),
        dot(count - 1, values.at(-1), hue),
      ];
    }),
    [...(marks?.keys() ?? [])].map((i) => [
      upright(i, "compaction"),
      dot(i, series.at(-1).values[i], "mark"),
    ]),
    cursor,
  );
  box.replaceChildren(picture, tip);
}

function describe(i, { series, marks, format, caption }) {
  return [
    h("div", { class: "quiet" }, caption(i)),
    series.map(({ label, hue, values }) =>
      h(
        "div",
        { class: "spread" },
        h("span", {}, swatch(hue), label),
        h("b", {}, format(values[i])),
      ),
    ),
    marks?.has(i) && h("div", {}, swatch("mark"), marks.get(i)),
  ];
}
