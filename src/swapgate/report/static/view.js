// Keys, changes and filters. The server draws every page; this only puts the new one in place.
const token = document.querySelector("meta[name=token]").content;
const toast = document.getElementById("toast");
let busy = false, toastTimer, typingTimer, countingTimer, shownAt, latest = 0;

function say(message, failed) {
  Object.assign(toast, { textContent: message, className: failed ? "bad" : "", hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), 1500 + 60 * message.length);
}

function settle() {
  // The queue's first page names its place, so that a reload stays on the answer being read.
  const address = document.querySelector("[data-address]")?.dataset.address;
  if (address) history.replaceState(null, "", address);
  shownAt = location.pathname + location.search;
  clearTimeout(countingTimer);
  if (document.querySelector("[data-counting]")) countingTimer = setTimeout(() => show(location.href), 1000);
}

async function show(address, moved) {
  const mine = ++latest;
  const page = new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
  if (mine !== latest) return;
  // Filters stay as they are, so that typing goes on undisturbed.
  const filtered = document.querySelector("#cases") && page.querySelector("#cases");
  for (const part of filtered ? ["#count", ".grid", "#pages"] : ["main", ".top"]) {
    document.querySelector(part).replaceWith(page.querySelector(part));
  }
  document.title = page.title;
  history[moved ? "pushState" : "replaceState"](null, "", address);
  if (moved) scrollTo(0, 0);
  settle();
}

// A key pressed before the next answer shows is dropped: nothing is labelled unread.
async function alone(work) {
  if (busy) return;
  busy = true;
  try {
    await work();
  } catch {
    say("The server does not answer. Is `swapgate view` still running?", true);
  } finally {
    busy = false;
  }
}

function change(form, button, extra) {
  return alone(async () => {
    const fields = { ...Object.fromEntries(new FormData(form, button)), ...extra };
    fields.suite = document.getElementById("suite")?.value;
    const response = await fetch(button.getAttribute("formaction") ?? form.getAttribute("action"), {
      method: "POST",
      headers: { "X-Swapgate-Token": token, "Content-Type": "application/json" },
      body: JSON.stringify(fields),
    });
    const done = response.ok ? await response.json() : { message: await response.text() };
    if (fields.suite && response.ok) Object.assign(button, { textContent: "Captured", disabled: true });
    else if (response.ok || extra?.save) await show(done.go ?? location.href, Boolean(done.go));
    say(done.message, !response.ok);
  });
}

const filter = (form) => show(`${location.pathname}?${new URLSearchParams(new FormData(form))}`);

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.method === "post") change(event.target, event.submitter);
  else filter(event.target);
});

document.addEventListener("input", ({ target }) => {
  if (target.form?.method !== "get") return;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => filter(target.form), target.type === "search" ? 150 : 0);
});

document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.name === "note" && (event.key === "Enter" || event.key === "Escape")) {
    // Enter would otherwise press the first label.
    event.preventDefault();
    const chosen = target.form.querySelector("[aria-pressed=true]");
    if (chosen && event.key === "Enter") change(target.form, chosen, { stay: "1" });
    else if (event.key === "Enter") say("Now choose a label: the note is saved with it.");
    return target.blur();
  }
  if (target.matches("input, select")) return;
  // On a layout without Latin letters, such as the Russian one, the key's place counts.
  const key = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() : /^Key(.)$/.exec(event.code)?.[1].toLowerCase();
  const control = key && document.querySelector(`[data-key="${key}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("a")) alone(() => show(control.href, true));
  else if (control.matches("input")) control.focus();
  else if (!event.repeat) change(control.form, control, event.shiftKey && control.name ? { save: "1" } : undefined);
});

addEventListener("popstate", () => shownAt === location.pathname + location.search || location.reload());
settle();
