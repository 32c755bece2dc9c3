// A list of options that is steered from a text box, which keeps the focus.

const shownIn = (list) =>
  [...list.querySelectorAll("[role=option]")].filter((each) => each.checkVisibility());

export const currentIn = (list) => list.querySelector("[aria-selected=true]");

export function highlight(box, list, option = shownIn(list)[0]) {
  currentIn(list)?.removeAttribute("aria-selected");
  if (!option) return box.removeAttribute("aria-activedescendant");
  option.setAttribute("aria-selected", "true");
  option.scrollIntoView({ block: "nearest" });
  box.setAttribute("aria-activedescendant", option.id);
}

// Returns whether the key was one of the list's.
export function steer(event, box, list) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const options = shownIn(list);
  if (step)
    highlight(box, list, options.at((options.indexOf(currentIn(list)) + step) % options.length));
  else if (event.key === "Enter" && currentIn(list)) currentIn(list).click();
  else return false;
  event.preventDefault();
  return true;
}
