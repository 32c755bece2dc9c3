// The controls of the records pages: dropdowns, the picker, the dialog and the type's form.

const dialog = document.querySelector("#dialog");

function closeDropdowns(except) {
  for (const each of document.querySelectorAll(".dropdown[open]")) each.open = each.contains(except);
}

const listOf = (input) => document.getElementById(input.getAttribute("aria-controls"));
const isPicker = (element) => element.matches?.(".picker input");

function expand(input, expanded) {
  listOf(input).hidden = !expanded;
  input.ariaExpanded = expanded;
  input.removeAttribute("aria-activedescendant");
  listOf(input).querySelector("[aria-selected]")?.removeAttribute("aria-selected");
}

// A picker keeps its typing from the form around it, which hears only of the result.
const tellForm = (input) => input.form.dispatchEvent(new Event("input"));

function pick(input, option) {
  input.value = option.textContent;
  expand(input, false);
  tellForm(input);
}

function steer(event) {
  const input = event.target;
  const options = [...listOf(input).querySelectorAll("li:not([aria-disabled])")];
  const current = options.find((option) => option.ariaSelected);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && options.length) {
    const place = current ? options.indexOf(current) + step : Math.min(step, 0);
    const next = options.at(place % options.length);
    expand(input, true);
    next.id = `${input.id}-${options.indexOf(next)}`;
    next.ariaSelected = true;
    next.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", next.id);
  } else if (event.key === "Enter" && current) pick(input, current);
  else if (event.key === "Escape" && !listOf(input).hidden) expand(input, false);
  else return;
  event.preventDefault();
}

// A field can be chosen elsewhere in the form as soon as it is typed.
function offerFields() {
  const rows = [...document.querySelectorAll(".fields-row")].map((row) => {
    const [label, name] = ["label", "name"].map((key) => row.querySelector(`[name$=-${key}]`).value.trim());
    return { text: label || name, value: name || label };
  });
  for (const select of document.querySelectorAll("[data-fields]")) {
    const chosen = select.selectedOptions[0];
    const others = rows.filter((row) => row.value && row.value !== chosen.value);
    select.replaceChildren(...new Set([select.options[0], chosen]), ...others.map((row) => new Option(row.text, row.value)));
    chosen.selected = true;
  }
}

document.addEventListener("keydown", (event) => {
  if (isPicker(event.target)) steer(event);
  if (event.key !== "Escape" || event.defaultPrevented) return;
  event.target.closest(".dropdown")?.querySelector("summary").focus();
  closeDropdowns(null);
});

document.addEventListener("mousedown", (event) => {
  const list = event.target.closest(".picker ul");
  const option = event.target.closest("li:not([aria-disabled])");
  if (list) event.preventDefault(); // the input keeps the focus
  if (list && option) pick(list.previousElementSibling, option);
  closeDropdowns(event.target);
});

document.addEventListener("focusout", ({ target }) => isPicker(target) && expand(target, false));

document.addEventListener("change", ({ target }) => {
  if (isPicker(target)) tellForm(target);
  if (target.closest(".fields-row")) offerFields();
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  const input = target.closest(".picker")?.querySelector("input");
  if (input) expand(input, input === document.activeElement);
  if (target === dialog && !dialog.open) {
    document.querySelector(".dropdown[open] summary")?.focus(); // closing the dialog returns here
    closeDropdowns(null);
    dialog.showModal();
  }
  if (target.id === "definition") target.querySelector("[data-added] .field :is(input, select)")?.focus();
});

dialog?.addEventListener("close", () => {
  dialog.replaceChildren(); // which ends its polling
  htmx.trigger(document.body, "refresh");
});

// A browser takes what lies behind the Save bar to be in view already.
document.querySelector(".defining [autofocus]:is(.problem, [aria-invalid])")?.scrollIntoView({ block: "center" });
