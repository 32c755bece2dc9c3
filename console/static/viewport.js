// Pan, zoom and fit for a graph, by pointer and by keyboard.

const MARGIN = 24;
const READABLE = 0.75; // a large graph opens at this scale, on the node that matters
const LEGIBLE = 0.6; // one that nearly fits is better a little small than with its ends cut off
const ZOOM = { step: 1.25, least: 0.01, most: 2 };
const DRAG_STARTS_AT = 4;
const PAN_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOM_KEYS = { "+": "in", "=": "in", "-": "out", 0: "fit" };

export class Viewport {
  x = 0;
  y = 0;
  scale = 1;
  whole = false; // whether all of it was last shown
  steered = false; // once the reader has moved it, it stays where they put it

  constructor(frame, boxOf) {
    Object.assign(this, { frame, boxOf });
    frame.addEventListener("pointerdown", (event) => this.drag(event));
    frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    frame.addEventListener("keydown", (event) => this.press(event));
    frame.addEventListener("click", ({ target }) => {
      const button = target.closest("[data-zoom]");
      if (button) this.command(button.dataset.zoom);
    });
    frame.addEventListener("focusin", ({ target }) => {
      if (target.matches(".canvas :focus-visible")) this.reveal(target);
    });
    new ResizeObserver(() => this.show(this.size)).observe(frame);
  }

  // A graph that fits is shown whole. A larger one opens on the node that matters, and stays put.
  show(size) {
    if (!size || !this.frame.clientWidth) return;
    const wanted = ["[aria-current]", ".bad", ".busy", ".warn", ""].map((kind) => `.node${kind}`);
    const node = wanted.map((selector) => this.frame.querySelector(selector)).find(Boolean);
    if (!node) return;
    const before = { whole: this.whole, width: this.width, anchor: this.anchor };
    // The first node holds still when a new branch widens the graph on its left.
    const anchor = this.boxOf(this.frame.querySelector(".node")).left;
    Object.assign(this, { size, anchor, width: this.frame.clientWidth });
    this.whole = !this.steered && this.room() >= LEGIBLE;
    if (this.whole) return this.fit();
    if (!before.width || (before.whole && !this.steered)) return this.open(node);
    const widened = this.width - before.width;
    this.move(this.x + widened / 2 - (anchor - before.anchor) * this.scale, this.y);
    if (this.y + size.height * this.scale < MARGIN) this.open(node); // it has shrunk out of sight
    if (widened && node.matches("[aria-current]")) this.reveal(node);
  }

  open(node) {
    const { clientWidth, clientHeight } = this.frame;
    const centred = (room, whole, at) =>
      whole * READABLE < room - 2 * MARGIN
        ? (room - whole * READABLE) / 2
        : clamp(room / 2 - at * READABLE, room - MARGIN - whole * READABLE, MARGIN);
    const { left, top, width } = this.boxOf(node);
    const x = centred(clientWidth, this.size.width, left + width / 2);
    this.move(x, centred(clientHeight, this.size.height, top), READABLE);
  }

  // The scale at which the whole graph would just fit.
  room() {
    const { clientWidth, clientHeight } = this.frame;
    const { width, height } = this.size;
    return Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
  }

  fit() {
    if (!this.size) return;
    const { clientWidth, clientHeight } = this.frame;
    const { width, height } = this.size;
    const scale = clamp(this.room(), ZOOM.least, 1);
    this.move((clientWidth - width * scale) / 2, (clientHeight - height * scale) / 2, scale);
  }

  reveal(node) {
    if (!this.frame.clientWidth) return;
    const [box, view] = [node.getBoundingClientRect(), this.frame.getBoundingClientRect()];
    const dx = clamp(0, view.left + MARGIN - box.left, view.right - MARGIN - box.right);
    const dy = clamp(0, view.top + MARGIN - box.top, view.bottom - MARGIN - box.bottom);
    this.move(this.x + dx, this.y + dy);
  }

  // Where on the graph the pointer is.
  pointAt({ clientX, clientY }) {
    const { left, top } = this.frame.getBoundingClientRect();
    return { x: (clientX - left - this.x) / this.scale, y: (clientY - top - this.y) / this.scale };
  }

  move(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale });
    const { style } = this.frame.querySelector(".canvas");
    style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`;
    style.visibility = "visible";
  }

  steer(x, y, scale) {
    this.steered = true;
    this.move(x, y, scale);
  }

  zoom(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const scale = clamp(this.scale * factor, ZOOM.least, ZOOM.most);
    const change = scale / this.scale;
    this.steer(x - (x - this.x) * change, y - (y - this.y) * change, scale);
  }

  command(name) {
    this.steered = true;
    if (name === "fit") this.fit();
    else this.zoom(name === "in" ? ZOOM.step : 1 / ZOOM.step);
  }

  drag(start) {
    if (start.button || start.shiftKey || start.target.closest("button")) return;
    const [x, y] = [this.x - start.clientX, this.y - start.clientY];
    followDrag(start, this.frame, ({ clientX, clientY }) => this.steer(x + clientX, y + clientY));
  }

  // A pinch comes as a wheel with Ctrl. A plain wheel belongs to the page, if the page scrolls.
  wheel(event) {
    const { left, top } = this.frame.getBoundingClientRect();
    if (event.ctrlKey || event.metaKey) {
      const factor = Math.exp(-clamp(event.deltaY, -25, 25) / 100);
      this.zoom(factor, event.clientX - left, event.clientY - top);
    } else if (this.frame.closest(".picture")) {
      return;
    } else {
      this.steer(this.x - event.deltaX, this.y - event.deltaY);
    }
    event.preventDefault();
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    const [pan, command] = [PAN_KEYS[event.key], ZOOM_KEYS[event.key]];
    if (pan) this.steer(this.x + pan[0] * 60, this.y + pan[1] * 60);
    if (command) this.command(command);
    if (pan || command) event.preventDefault();
  }
}

// A press that hardly moves stays a click, and calls neither function.
export function followDrag(start, frame, moved, ended = () => {}) {
  const done = new AbortController();
  let dragging = false;
  const follow = (event) => {
    const distance = Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY);
    dragging ||= distance >= DRAG_STARTS_AT;
    if (!dragging) return;
    frame.setPointerCapture(event.pointerId); // so that letting go over a node does not click it
    moved(event);
  };
  const end = (event) => {
    done.abort();
    if (dragging) ended(event);
  };
  addEventListener("pointermove", follow, { signal: done.signal });
  addEventListener("pointerup", end, { signal: done.signal });
  addEventListener("pointercancel", end, { signal: done.signal });
}

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
