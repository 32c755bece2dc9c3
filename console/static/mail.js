// Fits each email's frame to what is in it. No script runs inside one, so it is measured from here.

// An email that sizes itself by its frame would otherwise grow without end.
const TALLEST = 20000;

function fit(frame) {
  const page = frame.contentDocument?.documentElement;
  if (!page || frame.contentDocument.URL === "about:blank") return;
  frame.style.height = "0";
  const scrollbar = page.scrollWidth > page.clientWidth ? 16 : 0;
  frame.style.height = `${Math.min(page.scrollHeight + scrollbar + 1, TALLEST)}px`;
}

const fitAll = () => document.querySelectorAll(".letter iframe").forEach(fit);

document.addEventListener("load", ({ target }) => target.matches?.(".letter iframe") && fit(target), true);
let width = innerWidth;
addEventListener("resize", () => {
  if (width !== innerWidth) fitAll();
  width = innerWidth;
});
fitAll();
