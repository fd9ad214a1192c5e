import type { Usage } from "../protocol/operations";

const compactNumber = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const dayAndTime = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export const compact = (number: number) => compactNumber.format(number);
export const exact = (number: number) => number.toLocaleString("en");
export const dateTime = (time: string) => dayAndTime.format(new Date(time));
export const plural = (count: number, noun: string) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;
export const tokensOf = (usage: Usage) => usage.inputTokens + usage.cachedInputTokens + usage.outputTokens;
export const dollars = (amount: number) => (amount > 0 && amount < 0.01 ? "<$0.01" : `$${amount.toFixed(2)}`);

/** An estimate comes from the setting `prices`, where the provider reports no cost. */
export const cost = ({ costUsd = 0, costIsEstimate }: Pick<Usage, "costUsd" | "costIsEstimate">) =>
  `${dollars(costUsd)}${costIsEstimate ? " (estimated)" : ""}`;

/** "rate_limited" as "Rate limited". */
export const words = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).replace(/[_-]/g, " ");

/** The two largest units, such as "3m 20s". */
export function duration(ms: number) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const parts = [
    [Math.floor(seconds / 86_400), "d"],
    [Math.floor(seconds / 3600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "m"],
    [seconds % 60, "s"],
  ] as const;
  const first = parts.findIndex(([count]) => count > 0);
  const shown = first < 0 ? [] : parts.slice(first, first + 2).filter(([count]) => count > 0);
  return shown.map((part) => part.join("")).join(" ") || "0s";
}

/** The largest unit, such as "3h". */
export function age(time: string, now: number) {
  const ms = now - Date.parse(time);
  return ms < 60_000 ? "now" : duration(ms).replace(/ .*/, "");
}

export function relative(time: string, now: number) {
  const ahead = Date.parse(time) - now;
  if (ahead >= 60_000) {
    return `in ${duration(ahead - (ahead % 60_000))}`;
  }
  return ahead > -60_000 ? "just now" : `${age(time, now)} ago`;
}

export const until = (time: string, now: number) =>
  Date.parse(time) - now < 60_000 ? "in under a minute" : relative(time, now);

export const bytes = (count: number) =>
  count < 1024 ? `${count} B` : count < 2 ** 20 ? `${Math.round(count / 1024)} KB` : `${compact(count / 2 ** 20)} MB`;

/** Whether only this machine can reach it. */
export const isLoopback = (origin: string) => /^\w+:\/\/(localhost|127\.[\d.]+|\[::1\])(:|\/|$)/.test(origin);
