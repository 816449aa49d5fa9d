// Chart.js, dressed in the page's colours. A view describes a plot; drawCharts() draws what is on the page.

import { h } from "./dom.js";
import { go } from "./navigation.js";
import { behind } from "./place.js";
import { duration, number, period, periodName, shortDay } from "./words.js";

const drawn = new Map();
const DURATION_TICKS = [1, 60, 600, 3600, 6 * 3600, 86_400, 7 * 86_400, 30 * 86_400, 365 * 86_400];

/** A field's label and colour, the figure whose pull requests it counts, and whether it is a line over the bars. */
const SERIES = {
  opened: ["Opened", "green", "opened", true],
  merged: ["Merged", "violet", "merged"],
  closed: ["Closed", "slate", "closed"],
  backlog: ["Open at the end", "green", "backlog"],
  review_comments: ["Review comments", "accent", "review_comments"],
  author_replies: ["Author replies", "sand", "author_replies"],
  active_reviewers: ["People who reviewed", "accent", "review_comments"],
  median_first_response_seconds: ["Median", "accent", "first_response"],
  median_merge_seconds: ["Median", "violet", "merge_time"],
};

/** The list behind a field of some days. */
export function linkOf(field, days, filters) {
  return behind(SERIES[field][2], days, {
    ...filters,
    ...(field === "active_reviewers" && { view: "reviewers" }),
  });
}

/** A series of which nothing is known is left out. */
export function seriesOf(fields, steps, filters) {
  const series = fields.map((field) => {
    const [label, colour, , isLine] = SERIES[field];
    const links = steps.map((step) => linkOf(field, step, filters));
    return { field, label, colour, isLine, links, values: steps.map((step) => step[field]) };
  });
  return series.filter(({ values }) => values.some((value) => value !== null));
}

export function legend(series) {
  return h(
    "ul.legend",
    series.map(({ label, colour }) => h("li.key", { style: `--key: var(--${colour})` }, label)),
  );
}

/** The kind is "stack", "durations" or "spark". Steps before `since` are paler. */
export function chart(label, kind, steps, series, { since = "", size = "usual" } = {}) {
  const canvas = h("canvas", { role: "img", "aria-label": label });
  const plain = steps.map(({ period, first_day, last_day }) => ({ period, first_day, last_day }));
  canvas.plot = { kind, steps: plain, since, series };
  return h(kind === "spark" ? "div.spark" : `div.chart.${size}`, canvas);
}

export function drawCharts() {
  const canvases = new Set(document.querySelectorAll("canvas"));
  const signature = (canvas) => JSON.stringify([canvas.plot, document.documentElement.dataset.theme]);
  for (const [canvas, old] of drawn) {
    if (canvases.has(canvas) && old.signature === signature(canvas)) continue;
    old.chart.destroy();
    drawn.delete(canvas);
  }
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  for (const canvas of canvases) {
    if (drawn.has(canvas)) continue;
    drawn.set(canvas, { chart: new Chart(canvas, configuration(canvas.plot)), signature: signature(canvas) });
  }
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

function configuration(plot) {
  const spark = plot.kind === "spark";
  return {
    type: plot.kind === "durations" ? "line" : "bar",
    data: {
      labels: plot.steps.map((step) => step.period ?? shortDay(step.first_day)),
      datasets: plot.series.map((series) => dataset(plot, series)),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      ...(spark && { events: [] }),
      onClick: (event, [item], chart) => item && choose(plot, chart, event, item.index),
      plugins: { legend: { display: false }, tooltip: tooltip(plot) },
      scales: spark
        ? { x: { display: false }, y: { display: false, min: 0, suggestedMax: 1 } }
        : scales(plot),
    },
  };
}

/** A bar or a point leads to what it counts. Beside them, the step's largest one is meant. */
function choose({ series }, chart, event, index) {
  const hits = chart.getElementsAtEventForMode(event, "point", { intersect: true }, false);
  const [hit] = hits.filter((one) => one.index === index).map((one) => series[one.datasetIndex]);
  const chosen = hit ?? series.toSorted((a, b) => b.values[index] - a.values[index])[0];
  go(chosen.links[index]);
}

function dataset(plot, { label, colour: name, values, isLine }) {
  const solid = colour(name);
  const shades = plot.steps.map((step) => (step.last_day < plot.since ? `${solid}59` : solid));
  const common = { label, data: values, backgroundColor: shades };
  const isDense = values.length > 40;
  if (isLine) {
    const points = {
      pointRadius: isDense ? 0 : 2.5,
      pointBorderWidth: 0,
      pointHitRadius: 3,
      cubicInterpolationMode: "monotone",
    };
    const segment = { borderColor: ({ p1DataIndex }) => shades[p1DataIndex] };
    return {
      ...common,
      ...points,
      segment,
      type: "line",
      stack: label,
      borderColor: solid,
      borderWidth: 1.5,
    };
  }
  if (plot.kind === "durations") {
    const line = {
      borderColor: `${solid}59`,
      borderWidth: 2,
      spanGaps: true,
      cubicInterpolationMode: "monotone",
    };
    return {
      ...common,
      ...line,
      data: values.map((v) => v && Math.max(v, 1)),
      pointRadius: isDense ? 2 : 3.5,
      pointBorderWidth: 0,
    };
  }
  const floor = plot.kind === "spark" && { minBarLength: 1 };
  return {
    ...common,
    ...floor,
    borderRadius: isDense ? 0 : 2,
    maxBarThickness: 28,
    categoryPercentage: 0.84,
    barPercentage: 0.92,
  };
}

function tooltip(plot) {
  const format = plot.kind === "durations" ? duration : number;
  return {
    backgroundColor: colour("ink"),
    titleColor: colour("card"),
    bodyColor: colour("card"),
    padding: 10,
    boxPadding: 4,
    callbacks: {
      title: ([item]) => item && stepName(plot.steps[item.dataIndex]),
      label: (item) => `${item.dataset.label}: ${format(item.raw)}`,
    },
  };
}

const stepName = (step) => (step.period ? periodName(step.period) : period(step));

/** A long history is marked at the first period of each year. */
function yearTicks({ steps }) {
  const year = (index) => steps[index]?.period?.slice(0, 4);
  if (!(year(steps.length - 1) - year(0) > 2)) return {};
  const afterBuildTicks = (axis) =>
    (axis.ticks = axis.ticks.filter(({ value }) => value && year(value) !== year(value - 1)));
  return { afterBuildTicks, ticks: { callback: year, maxTicksLimit: 20 } };
}

function scales(plot) {
  const years = yearTicks(plot);
  const ticks = { color: colour("muted"), font: { size: 11 } };
  const stacked = plot.kind === "stack";
  const y = { border: { display: false }, grid: { color: colour("line"), drawTicks: false } };
  return {
    x: {
      stacked,
      offset: true,
      grid: { display: false },
      border: { color: colour("line") },
      ...years,
      ticks: { ...ticks, maxRotation: 0, maxTicksLimit: 6, autoSkipPadding: 16, ...years.ticks },
    },
    y:
      plot.kind === "durations"
        ? {
            ...y,
            ...durationScale(plot.series[0].values),
            ticks: { ...ticks, padding: 8, callback: duration },
          }
        : {
            ...y,
            stacked,
            min: 0,
            suggestedMax: 2,
            ticks: { ...ticks, padding: 8, precision: 0, maxTicksLimit: 5 },
          },
  };
}

/** Waits run from seconds to months, so the scale is logarithmic, between round durations. */
function durationScale(values) {
  const known = values.filter((value) => value != null);
  const [least, most] = known.length ? [Math.min(...known), Math.max(...known)] : [3600, 86_400];
  const min = DURATION_TICKS.findLast((tick) => tick < least) ?? 1;
  const max = DURATION_TICKS.find((tick) => tick > most) ?? most;
  const afterBuildTicks = (axis) => {
    axis.ticks = DURATION_TICKS.filter((tick) => tick >= min && tick <= max).map((value) => ({ value }));
  };
  return { type: "logarithmic", min, max, afterBuildTicks };
}
