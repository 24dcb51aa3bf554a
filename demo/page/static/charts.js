// Draws each element with data-chart. Plotly is large, so it is fetched when the first one appears.
import { send } from "./connection.js";
import { show } from "./controls.js";
import { make, on } from "./dom.js";

let loading;
const resizing = new ResizeObserver((entries) => {
  for (const { target } of entries) if (target.offsetWidth) Plotly.Plots.resize(target);
});

function follow({ points }) {
  const [kind, first, second] = String(points[0].customdata).split(" ");
  if (kind === "cell") show("cell", [first, second]);
  if (kind === "mark") send({ action: "view", mark: first });
}

function lassoed(caught) {
  if (caught?.lassoPoints) send({ action: "pick_only", marks: caught.points.filter((p) => p.customdata).map((p) => p.customdata.split(" ")[1]) });
}

// On white, and with its title, which the page keeps outside the figure.
on("click", "[data-save-chart]", async (button) => {
  const card = button.closest("section");
  const { data, layout } = JSON.parse(card.querySelector(".chart").dataset.chart);
  const text = card.querySelector("h3").innerHTML.replaceAll("$", "&#36;");
  const margin = { ...layout.margin, t: layout.margin.t + 70 };
  const title = { text, x: 0.01, y: 1, yanchor: "top", pad: { t: 14 }, font: { size: 15 } };
  const figure = { data, layout: { ...layout, title, margin, paper_bgcolor: "white" } };
  const href = await Plotly.toImage(figure, { format: "svg", width: 800, height: layout.height + 70 });
  const project = document.querySelector("[data-project]").dataset.name;
  Object.assign(document.createElement("a"), { href, download: `${project} ${button.dataset.saveChart}.svg` }).click();
});

const charts = new Set();

export async function drawCharts() {
  if (!document.querySelector("[data-chart]")) return;
  await (loading ??= new Promise((onload) => make("script", { src: "page/plotly.js", onload, onerror: () => (loading = null) }, document.head)));
  for (const chart of charts)
    if (!chart.isConnected) {
      resizing.unobserve(chart);
      Plotly.purge(chart);
      charts.delete(chart);
    }
  for (const chart of document.querySelectorAll("[data-chart]")) {
    if (chart.drawn === chart.dataset.chart) continue;
    const { data, layout } = JSON.parse((chart.drawn = chart.dataset.chart));
    Plotly.react(chart, data, layout, { displayModeBar: false });
    if (charts.has(chart)) continue;
    charts.add(chart);
    chart.on("plotly_click", follow);
    chart.on("plotly_selected", lassoed);
    resizing.observe(chart);
  }
}
