// Writes a field of the input into a setting, by a click or a drag.

const bench = document.querySelector("#workbench");
const BOXES = ':is(input:not([type], [id$="-key"]), textarea):enabled';
const DRAGGED = "application/x-runwell-path";

let lastBox = null;

// "path", "expression", "template", or nothing if data cannot go there.
export const takenBy = (box) => box.matches(BOXES) && box.closest("[data-takes]")?.dataset.takes;

export function isInCode(box) {
  const before = box.value.slice(0, box.selectionStart);
  return takenBy(box) !== "template" || /\{[{%](?![^]*[}%]\})/.test(before);
}

export function write(box, text, start = box.selectionStart, end = box.selectionEnd) {
  box.focus();
  box.setSelectionRange(start, end);
  // The one way to insert text that Undo can take back.
  document.execCommand("insertText", false, text);
}

function pathOf(element) {
  const holder = element?.closest("[data-step]");
  return holder ? pathOf(holder.parentElement) + holder.dataset.step : "";
}

function insert(box, path) {
  if (box.closest(".clause")) {
    return write(box, takenBy(box) === "path" ? path : `{{ ${path} }}`, 0, box.value.length);
  }
  if (isInCode(box)) return write(box, path);
  // In JSON, a template needs quotes around it.
  const before = box.value.slice(0, box.selectionStart);
  const isBare =
    /^\s*(\[|\{(?![{%]))/.test(before) && !/"/.test(before.replaceAll(/"(\\.|[^"\\])*"/g, ""));
  const template = `{{ ${path} }}`;
  write(box, isBare && box.closest("[data-widget=data]") ? JSON.stringify(template) : template);
}

bench.addEventListener("focusin", ({ target }) => {
  if (takenBy(target)) lastBox = target;
});

bench.addEventListener("click", ({ target }) => {
  if (!target.matches(".pick")) return;
  const boxes = [...document.querySelectorAll(`#own-settings ${BOXES}`)];
  const offered = boxes.filter((each) => takenBy(each) && each.checkVisibility());
  const box = lastBox?.isConnected ? lastBox : (offered.find((each) => !each.value) ?? offered[0]);
  if (!box) return;
  if (box !== lastBox) box.setSelectionRange(box.value.length, box.value.length);
  insert(box, pathOf(target));
});

bench.addEventListener("dragstart", ({ target, dataTransfer }) => {
  if (!target.matches?.(".pick")) return;
  dataTransfer.setData(DRAGGED, pathOf(target));
  dataTransfer.setData("text/plain", `{{ ${pathOf(target)} }}`);
  bench.classList.add("picking");
});

bench.addEventListener("dragend", () => bench.classList.remove("picking"));

bench.addEventListener("drop", (event) => {
  const [box, path] = [event.target, event.dataTransfer.getData(DRAGGED)];
  if (!path) return;
  event.preventDefault();
  if (!takenBy(box)) return;
  const caret = document.caretPositionFromPoint?.(event.clientX, event.clientY);
  const at = caret?.offsetNode === box ? caret.offset : box.value.length;
  box.setSelectionRange(at, at);
  insert(box, path);
});
