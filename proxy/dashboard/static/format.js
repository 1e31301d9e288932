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

export const moment = (time) =>
  new Date(time).toLocaleString([], {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });

export const projectName = (path) => path.split(/[\\/]/).filter(Boolean).pop() ?? path;

export const tone = (value) => (value > 0 ? "good" : value < 0 ? "bad" : "quiet");
