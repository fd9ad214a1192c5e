// The rows of the benchmark's table.

export async function repeat(count, measure) {
  const samples = [];
  while (samples.length < count) {
    samples.push(await measure());
  }
  return samples;
}

/** Takes each measure in turn, `count` times over, so that a slow moment of the machine hits them all. */
export async function inTurns(count, measures) {
  const samples = Object.fromEntries(Object.keys(measures).map((name) => [name, []]));
  await repeat(count, async () => {
    for (const [name, measure] of Object.entries(measures)) {
      samples[name].push(await measure());
    }
  });
  return samples;
}

export async function millisecondsOf(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const percentile = (samples, share) => samples.toSorted((a, b) => a - b)[Math.floor(samples.length * share)];
export const median = (samples) => percentile(samples, 0.5);
export const figure = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 4 });

export const header = "| Measure | t3d | Range | Against | Ratio | Target |\n|---|---|---|---|---|---|";

/**
 * `against` is a name and its samples. The target, `atMost` or `atLeast`, is for the ratio of the medians, or for
 * t3d's own median when there is nothing to compare with.
 */
export function report(name, unit, samples, { against, atMost, atLeast } = {}) {
  const own = median(samples);
  const other = against && median(against[1]);
  const judged = against ? own / other : own;
  const limit = atMost ?? atLeast;
  const isMet = atMost === undefined ? judged >= atLeast : judged <= atMost;
  const cells = [
    name,
    `${figure(own)} ${unit}`.trim(),
    samples.length > 1 ? `${figure(Math.min(...samples))} to ${figure(Math.max(...samples))}` : "",
    against ? `${against[0]}: ${figure(other)}` : "",
    against ? figure(judged) : "",
    limit === undefined ? "" : `${atMost === undefined ? "≥" : "≤"} ${limit}: ${isMet ? "met" : "**missed**"}`,
  ];
  console.log(`| ${cells.join(" | ")} |`);
}
