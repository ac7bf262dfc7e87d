// One run: its steps, its failures, its changes and its log.
import { h } from "./dom.js";
import {
  badge, changeKinds, counted, crumbs, duration, fact, lineButtons, lineLink, moment, number, runBadge, section, stopButton, triggers,
} from "./parts.js";

const kinds = ["read", "found", "iterations", "added", "modified", "unchanged", "deleted", "called", "moved", "errors"];
const writers = ["add", "update", "delete", "delta", "move", "respond"];

// nest turns the outline, whose nodes have a depth, into a tree.
function nest(outline) {
  const open = [{ depth: -1, children: [] }];
  for (const node of outline) {
    while (open.at(-1).depth >= node.depth) open.pop();
    const branch = { ...node, children: [] };
    open.at(-1).children.push(branch);
    open.push(branch);
  }
  return open[0].children;
}

const count = (kind, n) => h("span", "count " + kind, h("b", "", number(n)), " ", n === 1 && kind.endsWith("s") ? kind.slice(0, -1) : kind);

const iterations = (last) =>
  h("details", { class: "iterations", open: true }, h("summary", "", last.length === 1 ? "Last iteration" : `Last ${last.length} iterations`),
    h("ol", "", last.map((pass) =>
      h("li", pass.source || pass.error ? "told" : "", badge(pass.status, "#" + pass.index), h("span", "unseen", pass.status), pass.source && h("code", "", pass.source), pass.error && h("span", "error", pass.error)))));

function steps(nodes, run) {
  return h("ol", "steps", nodes.map((node, i) => {
    const counts = run.steps[node.name];
    const role = counts.last ? "loop" : node.verb === "iterate" ? "feed" : writers.includes(node.verb) ? "write" : node.children.length ? "fork" : "plain";
    // An unnamed step is called by its verb and its position.
    const name = node.name.startsWith(node.verb + " ") ? h("span", "muted", node.name.slice(node.verb.length + 1)) : h("strong", "", node.name);
    return h("li", {},
      node.branch && node.branch !== nodes[i - 1]?.branch && h("div", "branch", node.branch),
      h("div", { class: `step ${role}${counts.errors ? " troubled" : ""}`, "data-step": node.name },
        h("div", "head", h("span", "verb", role === "feed" ? "feed" : node.verb), name,
          h("span", "counts", kinds.filter((kind) => counts[kind] > 0).map((kind) => count(kind, counts[kind])))),
        node.children.length > 0 && steps(node.children, run),
        counts.last?.length > 0 && iterations(counts.last)));
  }));
}

const values = (tag, texts) => texts?.map((text) => h(tag, text === "" ? "value blank" : "value", text === "" ? "empty" : text));

const failure = ({ step, source, error, entry }, i) =>
  h("li", {}, h("div", "head", h("strong", "", step), source && h("code", "", source)), h("p", "error", error),
    entry && h("details", { open: i === 0 }, h("summary", "", "Entry"),
      h("table", "values", h("tbody", "", entry.map((attribute) => h("tr", "", h("th", { scope: "row" }, attribute.name), h("td", "", values("span", attribute.values))))))));

function change({ step, operation, key, edits = [] }) {
  const none = h("span", "muted", "none");
  const replaces = operation === "modify" || operation === "move";
  const cell = (edit) => [
    values("del", edit.old), replaces && [!edit.old && !edit.kept && none.cloneNode(true), edit.kept ? null : h("span", "arrow", "→")],
    values("ins", edit.new), replaces && !edit.new && !edit.kept && none.cloneNode(true),
    edit.kept > 0 && h("span", "muted", counted(edit.kept, "other stays", "others stay")),
  ];
  const look = { add: "added", modify: "modified", delete: "deleted", call: "called", move: "moved" }[operation];
  return h("li", {}, h("div", "head", h("span", "count " + look, operation), key && h("code", "", key), h("span", "muted", step)),
    h("table", "values", h("tbody", "", edits.map((edit) => h("tr", "", h("th", { scope: "row" }, edit.name), h("td", "", cell(edit)))))));
}

function withheld(groups, omitted = 0) {
  const kept = groups.reduce((sum, group) => sum + group.keys.length, 0);
  return section("withheld", "What would not be deleted", omitted ? `the first ${number(kept)} of ${number(kept + omitted)}` : number(kept),
    h("ol", { class: "items", tabindex: 0, "aria-label": "What would not be deleted" }, groups.map(({ step, reason, refused, keys }) =>
      h("li", {}, h("div", "head", h("span", "count " + (refused ? "failed" : "partial"), refused ? "refused" : "withheld"), h("span", "muted", step)),
        h("p", "", reason), h("ul", "", keys.map((key) => h("li", "", h("code", "", key))))))));
}

const logLine = ({ time, level, message }) =>
  h("li", level, h("time", { datetime: time }, new Date(time).toLocaleTimeString("en-GB")), h("span", "level", level), h("span", "", message));

// list shows those items that the history keeps, and says how many there were.
function list(id, title, items = [], omitted = 0, end, show) {
  const aside = omitted ? `the ${end} ${number(items.length)} of ${number(items.length + omitted)}` : items.length > 0 && number(items.length);
  return section(id, title, aside, items.length ? h("ol", { class: "items", tabindex: 0, "aria-label": title }, items.map(show)) : h("p", "empty", "None."));
}

const total = (name, kind, run) => fact(name, h("span", run[kind] ? "some " + kind : "", number(run[kind])));

// changeTotals leaves out calls and moves where there are none, as in most lines.
function changeTotals(run) {
  const names = run.dryRun ? ["To add", "To modify", "To delete", "To call", "To move"] : ["Added", "Modified", "Deleted", "Called", "Moved"];
  return changeKinds.map((kind, i) => (run[kind] > 0 || !["called", "moved"].includes(kind)) && total(names[i], kind, run));
}

export function runView(run, line, readOnly) {
  const running = run.status === "running";
  const omitted = run.omitted ?? {};
  // A small feed is read whole long before its cycles are done, so a fraction of 1 says nothing.
  const fraction = run.fraction < 1 && run.fraction;
  const buttons = running ? !readOnly && h("div", "actions", stopButton(run)) : line?.recent[0]?.status !== "running" && lineButtons(line, readOnly);
  return [
    crumbs([run.line, lineLink(run.line)]),
    h("div", "title", h("h1", "", "Run " + run.id), h("span", { id: "status", role: "status" }, runBadge(run)), buttons,
      h("p", "muted", `${moment(run.started)}, ${triggers[run.trigger]}`, run.inputs && `, with ${run.inputs.join(", ")} set`)),
    h("div", {}, running && h("progress", { value: fraction, "aria-label": "Progress" }),
      run.error && h("pre", "notice " + run.status, run.error), run.withheld?.map((reason) => h("pre", "notice partial", reason))),
    run.outline && [
      h("dl", "card facts totals", fact("Duration", duration(run.seconds)), fact("Cycles", number(run.cycles)), fact("Skipped", number(run.skipped)),
        total("Failed", "failed", run),
        changeTotals(run)),
      h("div", "columns",
        section("diagram", "Steps", null, steps(nest(run.outline), run)),
        h("div", "lists",
          run.failures && list("failures", "Failed entries", run.failures, omitted.failures, "first", failure),
          run.dryRun && list("changes", "What would change", run.changes, omitted.changes, "first", change),
          run.withheldDeletes && withheld(run.withheldDeletes, omitted.withheldDeletes),
          run.trigger !== "request" && list("log", "Log", run.log, omitted.log, "last", logLine))),
    ],
  ];
}
