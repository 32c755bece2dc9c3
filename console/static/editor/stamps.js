// Of hundreds of nodes, an edit changes one or two, and their stamps say which.

const graph = document.querySelector("#graph");
// How each looked before, by id. A test changes them all, and the next edit changes them back.
const former = new Map();

// The server only names a node whose stamp is among these.
export const stamps = () =>
  [...graph.querySelectorAll(".spot"), ...former.values()]
    .filter((each) => each.matches(".spot"))
    .map(({ dataset }) => dataset.stamp)
    .join(" ");

export function showGraph(page) {
  for (const part of ["#graph .arrows", "#graph .canvas"]) {
    reconcile(document.querySelector(part), page.querySelector(part));
  }
}

function reconcile(parent, fresh) {
  const wanted = [...fresh.children].map((child) => {
    const held = [document.getElementById(child.id), former.get(child.id)];
    return held.find((old) => old && old.dataset.stamp === child.dataset.stamp) ?? child;
  });
  const staying = new Set(wanted);
  for (const child of [...parent.children].filter((each) => !staying.has(each))) {
    former.set(child.id, child);
    child.remove();
  }
  let next = parent.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}
