// The words and small pieces that the views share.
import { h } from "./dom.js";

export const number = (n) => n.toLocaleString("en");
export const counted = (n, noun, plural = noun + "s") => `${number(n)} ${n === 1 ? noun : plural}`;
export const lineLink = (name) => "#/lines/" + encodeURIComponent(name);
export const runLink = (run) => "#/runs/" + run.id;
export const changesOf = (run) => changeKinds.reduce((sum, kind) => sum + run[kind], 0);
export const triggers = { schedule: "on schedule", manual: "by hand", request: "by a request" };

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

const dates = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const relative = new Intl.RelativeTimeFormat("en");

export const moment = (time) => dates.format(new Date(time));

export function ago(time) {
  const seconds = (new Date(time) - Date.now()) / 1000;
  const [unit, length] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, size]) => Math.abs(seconds) >= size * 1.5) ?? ["second", 1];
  const words = Math.abs(seconds) < 1 ? "just now" : relative.format(Math.round(seconds / length), unit);
  return h("time", { datetime: time, title: moment(time) }, words);
}

// schedule moves the zone behind the cron line, and drops it where it means nothing.
export function schedule(text) {
  const [, zone, cron] = text.match(/^(?:CRON_)?TZ=(\S+) (.*)$/);
  return cron.startsWith("@every") ? h("code", "", cron) : [h("code", "", cron), " " + zone];
}

// badge shows a status by its word and its sign, and not by colour alone.
export function badge(status, word = status) {
  const signs = { succeeded: "✓", partial: "!", failed: "✕", interrupted: "■", skipped: "–", running: "●" };
  return h("span", "badge " + status, h("span", { "aria-hidden": "true" }, signs[status]), word);
}

export const runBadge = (run) => [badge(run.status, run.stopping ? "stopping" : run.status), run.dryRun && [" ", h("span", "tag", "dry run")]];

export const changeKinds = ["added", "modified", "deleted", "called", "moved"];

export function changes(run) {
  const kinds = changeKinds.filter((kind) => run[kind] > 0);
  if (kinds.length === 0) return h("span", "muted", "no changes");
  return h("span", "changes", kinds.map((kind) => h("span", kind, `${number(run[kind])} ${kind}`)));
}

export function stopButton(run) {
  const title = run.stopping ? "Undo the cycle in hand, and stop at once" : "Let the cycle in hand commit, and stop";
  return h("button", { class: "danger", title, "data-action": run.stopping ? "stop-now" : "stop", "data-run": run.id }, run.stopping ? "Stop now" : "Stop");
}

export function lineButtons(line, readOnly) {
  if (readOnly || !line || line.request) return null;
  if (line.recent[0]?.status === "running") return h("div", "actions", stopButton(line.recent[0]));
  if (line.faults) return null;
  const button = (action, word, look) => h("button", { class: look, "data-action": action, "data-line": line.name, "aria-label": `${word} ${line.name}` }, word);
  return h("div", "actions", button("dry-run", "Dry run"), button("run", "Run", "primary"));
}

export const faults = (line) => line.faults && h("pre", "notice failed", line.faults.join("\n"));

export const section = (id, title, aside, ...content) =>
  h("section", { id, class: "card" }, h("header", "", h("h2", "", title), aside && h("span", "muted", aside)), content);

export const fact = (name, ...value) => h("div", "", h("dt", "", name), h("dd", "", value));

export const crumbs = (...links) =>
  h("nav", { class: "crumbs", "aria-label": "Breadcrumb" }, [["Lines", "#/"], ...links].map(([text, href]) => h("a", { href }, text)));
