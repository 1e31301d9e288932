// Figures, worded as the printed receipt words them.

const sign = (value) => (value < 0 ? "−" : "");

export function tokens(count) {
  const [unit, size] = [
    ["B", 1e9],
    ["M", 1e6],
    ["k", 1e3],
  ].find(([, size]) => Math.abs(count) >= size * 0.99995) ?? ["", 1];
  return sign(count) + (Math.abs(count) / size).toFixed(unit ? 1 : 0) + unit;
}

export function dollars(amount) {
  const size = Math.abs(amount);
  const digits = size > 0 && size < 0.01 ? 4 : 2;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return `${sign(amount)}$${size.toLocaleString("en-US", options)}`;
}

export function percent(share) {
  const size = Math.abs(share);
  if (size > 0 && size < 0.05) return `${sign(share)}${size.toPrecision(1)}%`;
  return `${sign(share)}${size.toFixed(size > 0 && size < 9.95 ? 1 : 0)}%`;
}

export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en-US")} ${count === 1 ? noun : plural}`;

const DAY = { year: "numeric", month: "short", day: "numeric" };
const TIME = { hour: "numeric", minute: "2-digit" };
const formatter = (options) => {
  const format = new Intl.DateTimeFormat([], options);
  // Seconds since 1970, an ISO time, or a local day such as 2026-03-01.
  return (at) =>
    format.format(typeof at === "number" ? 1000 * at : new Date(at.includes("T") ? at : `${at}T00:00`));
};
export const day = formatter(DAY);
export const shortDay = formatter({ month: "short", day: "numeric" });
export const moment = formatter({ ...DAY, ...TIME });

export const dotted = (...facts) => facts.filter(Boolean).join(" · ");

export const agentNames = (agents) => agents.filter((agent) => agent !== "unknown").join(", ");

export const sum = (items, figure) => items.reduce((total, item) => total + item[figure], 0);

export const tone = (value) => (value > 0 ? "good" : value < 0 ? "bad" : "quiet");
