// The list of lines, and one line with its history.
import { charts, strip } from "./charts.js";
import { h } from "./dom.js";
import {
  ago, badge, changes, counted, crumbs, duration, fact, faults, lineButtons, lineLink, moment, number, runBadge, runLink, schedule, section, triggers,
} from "./parts.js";

// lastRun passes over ended dry runs, so that a rehearsal never hides last night's failure.
const lastRun = (line) => line.recent.find((run) => !run.dryRun || run.status === "running");

const route = (line) => h("code", "", `${line.request.method} ${line.request.path}`);

function needsAttention(line) {
  const run = lastRun(line);
  if (line.faults || !run) return Boolean(line.faults);
  if (line.request) return !line.lastSuccess || new Date(run.started) > new Date(line.lastSuccess);
  return run.status !== "succeeded" && run.status !== "running";
}

function last(line) {
  const run = lastRun(line);
  if (line.request) {
    const { count, failed } = line.request;
    return [h("div", "", counted(count, "request"), failed > 0 && [", ", h("a", { class: "error", href: lineLink(line.name) }, number(failed) + " failed")]),
      line.lastSuccess && h("div", "muted", "last success ", ago(line.lastSuccess))];
  }
  if (!run) return h("span", "muted", "Not run yet");
  return h("a", { class: "last", href: runLink(run) }, h("div", "", runBadge(run), " ", h("span", "muted", ago(run.started))),
    h("div", "muted", run.failed > 0 && [h("span", "error", number(run.failed) + " failed"), " · "], changes(run)));
}

function next(line) {
  if (line.request) return [h("div", "", "On request"), h("div", "muted", route(line))];
  if (!line.schedule) return h("span", "muted", line.faults ? "Never" : "By hand");
  return [h("div", "", line.nextRun ? ago(line.nextRun) : "Never"), h("div", "muted", schedule(line.schedule))];
}

export function linesView({ lines, readOnly }) {
  const troubled = lines.filter(needsAttention).length;
  const row = (line) =>
    h("li", { "data-name": line.name },
      h("div", "what", h("a", { class: "name", href: lineLink(line.name) }, line.name), line.faults && [" ", badge("failed", "broken")],
        h("div", "muted", line.description)),
      h("div", "", h("span", "label", "Last run"), last(line)),
      h("div", "", h("span", "label", "Next run"), next(line)),
      h("div", "recent", !line.request && line.recent.length > 0 && strip(line.recent)),
      lineButtons(line, readOnly), faults(line));
  return [
    h("div", "title", h("h1", "", "Lines"),
      h("p", "muted", counted(lines.length, "line"), troubled > 0 && [" · ", h("strong", "error", `${troubled} need${troubled === 1 ? "s" : ""} attention`)])),
    lines.length === 0
      ? h("p", "card empty", "The folder has no line files. Put a .yaml file there, and it appears here.")
      : h("ul", { id: "lines", class: "card" },
        h("li", { class: "heads", "aria-hidden": "true" }, ["Line", "Last run", "Next run", "Recent runs"].map((text) => h("div", "", text))), lines.map(row)),
  ];
}

function runRow(run) {
  const ran = run.status !== "skipped";
  return h("tr", {},
    h("td", "", h("a", { href: runLink(run) }, moment(run.started)), h("div", "muted", `#${run.id} ${triggers[run.trigger]}`)),
    h("td", "", runBadge(run), run.error && h("div", "muted cause", run.error)),
    h("td", "figure wide", ran && duration(run.seconds)),
    h("td", "figure wide", ran && number(run.cycles)),
    h("td", "figure wide", run.failed > 0 && h("span", "error", number(run.failed))),
    h("td", "figure", ran && changes(run)));
}

export function lineView(line, page, before, readOnly) {
  const heads = [["Started"], ["Outcome"], ["Duration", "figure wide"], ["Cycles", "figure wide"], ["Failed", "figure wide"], ["Changes", "figure"]];
  const pager = (before || page.next) && h("nav", { class: "pager", "aria-label": "Pages" },
    before && h("a", { href: lineLink(line.name) }, "Latest"),
    page.next && h("a", { id: "older", href: `${lineLink(line.name)}/${page.runs.at(-1).id}` }, "Older"));
  return [
    crumbs(),
    h("div", "title", h("h1", "", line.name), lineButtons(line, readOnly), h("p", "muted", line.description)),
    faults(line),
    h("dl", "card facts",
      fact("Last success", line.lastSuccess ? ago(line.lastSuccess) : "None yet"),
      line.request
        ? [fact("Route", route(line)), fact("Requests", number(line.request.count)), fact("Failed", number(line.request.failed))]
        : [fact("Next run", line.nextRun ? ago(line.nextRun) : "By hand"), line.schedule && fact("Schedule", schedule(line.schedule))],
      fact("File", h("code", "", line.file))),
    !line.request && charts(line.recent),
    section("runs", line.request ? "Failed requests" : "Runs", null,
      page.runs.length === 0
        ? h("p", "empty", "None yet.")
        : h("table", "", h("thead", "", h("tr", "", heads.map(([text, look]) => h("th", look ?? "", text)))), h("tbody", "", page.runs.map(runRow))),
      pager),
  ];
}
