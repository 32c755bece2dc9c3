// Search from any page: Ctrl+K or ⌘K, or a slash outside a field.

// Long enough to skip the letters of a quickly typed word, and too short to notice.
const PAUSE_MS = 80;

let dialog, input, list, status;
let request; // the latest, which aborts the one before it
let answered = Promise.resolve();

const options = () => [...list.querySelectorAll("[role=option]")];
const chosen = () => list.querySelector("[aria-selected=true]");

function choose(option) {
  chosen()?.removeAttribute("aria-selected");
  option?.setAttribute("aria-selected", "true");
  if (option) input.setAttribute("aria-activedescendant", option.id);
  else input.removeAttribute("aria-activedescendant");
}

function show(html, problem) {
  list.innerHTML = html;
  options().forEach((option, index) => (option.id = `find-${index}`));
  const count = list.querySelectorAll("[role=option]:not(.further)").length;
  list.hidden = !options().length;
  list.scrollTop = 0;
  input.setAttribute("aria-expanded", String(!list.hidden));
  status.textContent = problem ?? (count ? `${count} result${count > 1 ? "s" : ""}` : "Nothing matches.");
  choose(options()[0]);
}

async function ask() {
  request?.abort();
  const { signal } = (request = new AbortController());
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  try {
    const address = `${dialog.dataset.results}?${new URLSearchParams({ q: input.value })}`;
    // As a fragment, so that an ended sign-in is refused and not redirected.
    const answer = await fetch(address, { signal, headers: { "HX-Request": "true" } });
    if (answer.ok) show(await answer.text());
    else show("", answer.status === 401 ? "Your sign-in has ended." : "The search failed. Try again.");
  } catch {
    if (!signal.aborted) show("", "Runwell is not answering.");
  }
}

async function onKey(event) {
  event.stopPropagation(); // the page beneath has shortcuts of its own
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || event.target !== input) return;
  if (isShortcut(event)) {
    event.preventDefault();
    dialog.close();
  } else if (step) {
    event.preventDefault();
    const all = options();
    choose(all.at((all.indexOf(chosen()) + step) % all.length));
    chosen()?.scrollIntoView({ block: "nearest" });
  } else if (event.key === "Enter") {
    await answered; // or a quick typist would open a result of what they typed before
    chosen()?.click();
  }
}

function build() {
  dialog = document.querySelector("#finder").content.firstElementChild.cloneNode(true);
  [input, list, status] = ["input", "#finds", "[role=status]"].map((part) => dialog.querySelector(part));
  input.addEventListener("input", () => (answered = ask()));
  dialog.addEventListener("keydown", onKey);
  dialog.addEventListener("click", ({ target }) => {
    if (target === dialog || target.closest("a")) dialog.close();
  });
  list.addEventListener("pointermove", ({ target }) => choose(target.closest("a") ?? chosen()));
  document.body.append(dialog);
}

function open() {
  if (!dialog) build();
  dialog.showModal();
  input.select();
  answered = ask();
}

const isShortcut = (event) => (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key?.toLowerCase() === "k";

// On the window, so that a page which uses the same key has its turn first.
addEventListener("keydown", (event) => {
  const typing = event.target.closest?.("input, textarea, select, [contenteditable]");
  const slash = event.key === "/" && !(typing || event.ctrlKey || event.metaKey);
  if (event.defaultPrevented || !(slash || isShortcut(event))) return;
  event.preventDefault();
  open();
});

document.addEventListener("click", ({ target }) => target.closest(".finder-button") && open());
