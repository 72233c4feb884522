// Every page works without this. It moves only HTML that the server made, so users' JSON never
// becomes JavaScript values, which would round a long number.

const SOONEST_MS = 3000;
const LATEST_MS = 60_000;
// Each refresh is billed on AWS, so a forgotten tab stops.
const IDLE_MS = 15 * 60_000;

async function fetchPage(address, options) {
  const response = await fetch(address, options);
  return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

function replaceKeepingFolds(old, fresh) {
  const unfolded = [...old.querySelectorAll("details[id][open]")].map((fold) => fold.id);
  old.replaceWith(fresh);
  for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
}

// Live pages

function isInUse(region) {
  const edited = [...region.querySelectorAll("textarea, input")].some((input) => input.value !== input.defaultValue);
  const typing = document.activeElement.matches("textarea, input:not(#search)");
  // A request must not slide away from under a pointer that is about to approve it.
  const aiming = region.querySelector(":popover-open, .ballot:hover, .ballot:focus-within");
  const reading = !getSelection().isCollapsed || [...region.querySelectorAll("pre")].some((pre) => pre.scrollTop);
  return edited || typing || aiming || reading;
}

function substance(region) {
  const copy = region.cloneNode(true);
  copy.querySelectorAll(".ago").forEach((ago) => ago.remove());
  copy.querySelectorAll("details").forEach((fold) => fold.removeAttribute("open"));
  return copy.innerHTML;
}

function replaceKeepingFocus(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement.cloneNode(true);
  const twins = (region) => [...region.querySelectorAll(focused.tagName)].filter((it) => it.isEqualNode(focused));
  const place = focused && twins(old).indexOf(document.activeElement);
  replaceKeepingFolds(old, fresh);
  if (focused) twins(fresh)[place]?.focus({ preventScroll: true });
}

function keepFresh(pulse) {
  let [delay, refreshed, touched, paused] = [SOONEST_MS, Date.now(), Date.now(), false];
  let failed = false;
  const isIdle = () => Date.now() - touched > IDLE_MS;
  const region = () => document.getElementById("page");
  const show = () => {
    const state = paused || isIdle() || isInUse(region()) ? "Paused" : failed ? "Offline" : "Live";
    if (pulse.dataset.state !== state) pulse.dataset.state = pulse.textContent = state;
    pulse.title = paused ? "Let this page update itself" : "Stop this page updating itself";
    pulse.hidden = !("live" in region().dataset);
    return state;
  };

  async function refresh() {
    const { response, page } = await fetchPage(location.href);
    if (response.redirected) return location.reload();
    if (!response.ok) throw new Error(response.statusText);
    const [old, fresh] = [region(), page.getElementById("page")];
    if (substance(old) !== substance(fresh)) delay = SOONEST_MS;
    if (isInUse(old)) return;
    replaceKeepingFocus(old, fresh);
    document.title = page.title;
  }

  async function tick() {
    if (show() !== "Paused" && !document.hidden && Date.now() - refreshed >= delay) {
      delay = Math.min(delay * 1.5, LATEST_MS);
      failed = await refresh().then(() => false, () => true);
      refreshed = Date.now();
      show();
    }
    if (!pulse.hidden) setTimeout(tick, 1000);
  }

  pulse.addEventListener("click", () => {
    paused = !paused;
    show();
  });
  for (const sign of ["pointerdown", "keydown", "visibilitychange"]) {
    document.addEventListener(sign, () => ([touched, delay] = [Date.now(), SOONEST_MS]));
  }
  tick();
}

// Forms

function showChosenFields(form) {
  for (const part of form.querySelectorAll("[data-when]")) {
    const choice = form.elements.namedItem(part.dataset.when);
    const chosen = choice.type === "checkbox" ? String(choice.checked) : choice.value;
    part.hidden = !part.dataset.is.split(" ").includes(chosen);
  }
}

// Rows and folders are the server's work. Asking in the background keeps the user's place.
async function rearrange(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const answer = await fetchPage(form.getAttribute("action"), { method: "POST", body }).catch(() => null);
  const fresh = answer?.page.getElementById(form.getAttribute("id"));
  if (!fresh) {
    form.removeAttribute("aria-busy");
    return alert("The server could not be reached, or your session has ended. Try again, or load the page anew.");
  }
  replaceKeepingFolds(form, fresh);
  fresh.querySelector("[autofocus]")?.focus();
}

document.addEventListener("change", ({ target }) => target.form && showChosenFields(target.form));

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.getAttribute("method") !== "post") return;
  // A second click would publish, or start a run, twice.
  if (form.hasAttribute("aria-busy")) return event.preventDefault();
  form.setAttribute("aria-busy", "true");
  // The browser does not say when the user stops a slow submission.
  setTimeout(() => form.removeAttribute("aria-busy"), 10_000);
  if (submitter?.hasAttribute("data-rearranges")) {
    event.preventDefault();
    rearrange(form, submitter);
  }
});

addEventListener("pageshow", () => {
  for (const form of document.forms) {
    form.removeAttribute("aria-busy");
    showChosenFields(form);
  }
});

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.select();
  }
});

const address = new URL(location.href);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}

const pulse = document.getElementById("pulse");
if (pulse) keepFresh(pulse);
