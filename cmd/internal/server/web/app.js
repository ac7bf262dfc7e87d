// Signing in, routing, refreshing, and the buttons. The token travels in a header and never in a cookie, so no other
// site's page can use it.
import { h, patch } from "./dom.js";
import { linesView, lineView } from "./lines.js";
import { crumbs, runLink } from "./parts.js";
import { runView } from "./run.js";

const $ = (id) => document.getElementById(id);
const tokenKey = "loopline-token";
const [liveRefresh, idleRefresh] = [500, 3000];

let lines = [];
let timer;
// turn tells the latest refresh from one that it has overtaken.
let turn = 0;

async function call(method, path, body) {
  const headers = { Authorization: "Bearer " + sessionStorage.getItem(tokenKey), "Content-Type": "application/json" };
  const answer = await fetch("api/" + path, { method, headers, body: JSON.stringify(body) });
  const content = await answer.json();
  if (!answer.ok) throw Object.assign(new Error(content.error), { status: answer.status });
  return content;
}

// load returns the title and the content for the address, and whether anything there is running.
async function load() {
  const [, kind, key, before] = location.hash.split("/");
  const all = await call("GET", "lines");
  lines = all.lines;
  $("read-only").hidden = !all.readOnly;
  const busy = (line) => line.recent[0]?.status === "running";
  if (kind === "runs" && key) {
    const run = await call("GET", "runs/" + Number(key));
    return [`Run ${run.id} · ${run.line}`, runView(run, lines.find((line) => line.name === run.line), all.readOnly), run.status === "running"];
  }
  if (kind === "lines" && key) {
    const line = await call("GET", "lines/" + key);
    const page = await call("GET", `lines/${key}/runs?limit=25` + (before ? "&before=" + Number(before) : ""));
    return [line.name, lineView(line, page, before, all.readOnly), busy(line)];
  }
  return ["Lines", linesView(all), lines.some(busy)];
}

async function refresh(moved = false) {
  clearTimeout(timer);
  const mine = ++turn;
  if (sessionStorage.getItem(tokenKey) === null) return signOut();
  let view, trouble;
  try {
    view = await load();
  } catch (error) {
    trouble = error;
  }
  if (mine !== turn) return;
  if (trouble?.status === 401) return signOut("The server does not accept that token.");
  if (trouble?.status === 404 || trouble?.status === 400) view = ["Not found", [crumbs(), h("h1", "", "Not found"), h("p", "muted", trouble.message)]];
  $("offline").hidden = Boolean(view);
  if (view) show(view[0], view[1], moved);
  else $("offline").textContent = `${trouble.status ? trouble.message : "The server cannot be reached"}. Trying again…`;
  if (!document.hidden) timer = setTimeout(refresh, view?.[2] ? liveRefresh : idleRefresh, moved && !view);
}

function show(title, content, moved) {
  document.title = title + " · Loopline";
  $("sign-in").hidden = true;
  $("sign-out").hidden = false;
  if (moved) $("view").replaceChildren();
  patch($("view"), h("div", "", content));
  if (moved) {
    $("view").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

function signOut(reason = "") {
  turn++;
  sessionStorage.removeItem(tokenKey);
  document.title = "Sign in · Loopline";
  $("view").replaceChildren();
  $("ask").close();
  $("sign-in").hidden = false;
  $("sign-out").hidden = $("read-only").hidden = $("offline").hidden = true;
  $("sign-in-error").textContent = reason;
  $("token").focus();
}

async function start(line, dryRun, vars) {
  location.hash = runLink(await call("POST", `lines/${encodeURIComponent(line.name)}/runs`, { dryRun, vars }));
}

// ask takes the inputs. A real run is asked about even without any, since one stray tap would change a live system.
function ask(line, dryRun) {
  const inputs = line.inputs ?? [];
  const fields = inputs.map(({ name, type }) => h("input", { name, placeholder: type, autocomplete: "off", autocapitalize: "off" }));
  $("ask-title").textContent = `${dryRun ? "Dry run" : "Run"} ${line.name}`;
  $("ask-help").textContent =
    (dryRun ? "It reads for real, and changes nothing." : "It writes to the line’s targets.") + (inputs.length ? " An empty field keeps the line’s own value." : "");
  $("ask-inputs").replaceChildren(...fields.map((field) => h("label", "", field.name, field)));
  $("ask-start").textContent = dryRun ? "Start dry run" : "Start run";
  $("ask-error").textContent = "";
  $("ask-form").onsubmit = async (event) => {
    event.preventDefault();
    if ($("ask-form").ariaBusy) return;
    $("ask-form").ariaBusy = "true";
    try {
      await start(line, dryRun, Object.fromEntries(fields.filter((field) => field.value !== "").map((field) => [field.name, field.value])));
      $("ask").close();
    } catch (error) {
      $("ask-error").textContent = error.message;
    }
    $("ask-form").ariaBusy = null;
  };
  $("ask").showModal();
}

async function act({ action, line: name, run }) {
  const line = lines.find((known) => known.name === name);
  if (action === "stop" || action === "stop-now") {
    await call("POST", `runs/${run}/stop?now=${action === "stop-now"}`);
    await refresh();
  } else if (action === "dry-run" && !line.inputs) {
    await start(line, true);
  } else {
    ask(line, action === "dry-run");
  }
}

$("view").addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  // The second click of a double one would find "Stop now" where "Stop" was.
  if (!button || event.detail > 1) return;
  act(button.dataset).catch((error) => {
    $("toast").textContent = error.message;
    setTimeout(() => ($("toast").textContent = ""), 6000);
  });
});
$("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const token = $("token").value.trim();
  $("token").value = "";
  if (!/^[ -~]+$/.test(token)) return signOut("A token has only ASCII characters.");
  sessionStorage.setItem(tokenKey, token);
  refresh(true);
});
$("sign-out").addEventListener("click", () => signOut());
$("ask-cancel").addEventListener("click", () => $("ask").close());
addEventListener("hashchange", () => refresh(true));
document.addEventListener("visibilitychange", () => document.hidden || !$("sign-in").hidden || refresh());
refresh();
