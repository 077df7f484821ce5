// Lanes of spans against time, on a canvas. What is too small to see is drawn as how busy it is.

const [GUTTER, MARGIN, AXIS] = [132, 62, 22];
const [LANE, GAP] = data.lanes.length > 8 ? [15, 2] : [22, 4];
const PHASES = { "pipe-up": 5, "steady state": 2, "pipe-down": 7 };
const FIXED_COLOURS = { ...PHASES, in: 0, out: 3, transfer: 6, "[DMA wait]": 4 };

const lanes = data.lanes.map((lane) => ({
  ...lane,
  spans: lane.spans.map(([start, length, busy, count, bytes, label]) =>
    ({ start, end: start + length, busy, count, bytes, name: lane.labels[label] })),
}));
const duration = lanes.reduce((most, lane) => lane.spans.reduce((end, span) => Math.max(end, span.end), most), data.duration || 1);
const view = { from: 0, to: duration, lane: -1, span: null, drag: null, stops: [] };

const plotWidth = () => Math.max(1, $("timeline").clientWidth - GUTTER - MARGIN);
const toPixel = (time) => GUTTER + ((time - view.from) / (view.to - view.from)) * plotWidth();
const toTime = (pixel) => view.from + ((pixel - GUTTER) / plotWidth()) * (view.to - view.from);
const laneTop = (index) => AXIS + GAP + index * (LANE + GAP);

const otherNames = [];

function spanColour(lane, name) {
  if (Object.hasOwn(FIXED_COLOURS, name) && !lane.scope) return palette(FIXED_COLOURS[name]);
  if (name === "[idle]" || name === "[several]") return "var(--grey)";
  if (!otherNames.includes(name)) otherNames.push(name);
  return scopeColour(lane.scope, name) ?? palette([1, 6, 7, 5, 2, 3, 0][otherNames.indexOf(name) % 7]);
}

// A canvas knows nothing of the style sheet, so this asks an element what a colour comes to.
function colourResolver() {
  const known = new Map();
  return (colour) => {
    if (!known.has(colour)) {
      $("timeline").style.color = colour;
      known.set(colour, getComputedStyle($("timeline")).color);
    }
    return known.get(colour);
  };
}

function drawAxis(pen, resolve, height) {
  const rough = ((view.to - view.from) * 110) / plotWidth();
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(1, power * [1, 2, 5, 10].find((factor) => factor * power >= rough));
  pen.textAlign = "center";
  for (let tick = Math.ceil(view.from / step); tick * step <= view.to; tick++) {
    const x = Math.round(toPixel(tick * step));
    pen.fillStyle = resolve("var(--rule)");
    pen.fillRect(x, AXIS - 3, 1, height - AXIS - 7);
    pen.fillStyle = resolve("var(--faint)");
    pen.fillText(grouped(tick * step), x, AXIS / 2 - 1);
  }
  pen.textAlign = "left";
  pen.fillText("cycles", 14, AXIS / 2 - 1);
  pen.textAlign = "right";
  pen.fillText("busy", GUTTER + plotWidth() + MARGIN - 14, AXIS / 2 - 1);
}

function drawBox(pen, resolve, span, colour, left, right, top) {
  pen.fillStyle = resolve(colour);
  pen.beginPath();
  pen.roundRect(left, top, right - left - (right - left > 3 ? 1 : 0), LANE, right - left > 8 ? 3 : 0);
  pen.fill();
  if (right - left < 20 || pen.measureText(span.name).width > right - left - 10) return;
  pen.fillStyle = resolve("var(--on-colour)");
  pen.fillText(span.name, left + 5, top + LANE / 2 + 0.5);
}

// Returns how much of the view the lane is busy for.
function drawLane(pen, resolve, lane, top) {
  const width = Math.ceil(plotWidth());
  const cover = new Map(); // by colour, how much of each column of pixels it takes
  let busy = 0;
  pen.textAlign = "left";
  for (const span of lane.spans) {
    if (span.end <= view.from || span.start >= view.to) continue;
    const [from, to] = [Math.max(span.start, view.from), Math.min(span.end, view.to)];
    const [left, right] = [toPixel(from), toPixel(to)];
    const density = span.busy / (span.end - span.start || 1);
    const colour = (span.colour ??= spanColour(lane, span.name));
    busy += density * (to - from);
    if (span.count === 1 && (right - left >= 2 || lane.spans.length < width / 4)) {
      drawBox(pen, resolve, span, colour, left, Math.max(right, left + 1.5), top);
      continue;
    }
    if (!cover.has(colour)) cover.set(colour, new Float32Array(width + 1));
    for (let x = Math.floor(left); x < right; x++)
      cover.get(colour)[x - GUTTER] += density * (Math.min(right, x + 1) - Math.max(left, x));
  }
  const filled = new Float32Array(width + 1);
  for (const [colour, columns] of cover) {
    pen.fillStyle = resolve(colour);
    columns.forEach((share, x) => {
      const height = share ? Math.min(Math.max(share * LANE, 1), LANE - filled[x]) : 0;
      filled[x] += height;
      if (height) pen.fillRect(GUTTER + x, top + LANE - filled[x], 1, height);
    });
  }
  return Math.min(busy, view.to - view.from);
}

function drawTimeline() {
  const canvas = $("timeline");
  const height = laneTop(lanes.length) + 10;
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  const resolve = colourResolver();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";

  pen.fillStyle = resolve("var(--shade)");
  lanes.forEach((_, index) => pen.fillRect(GUTTER, laneTop(index), plotWidth(), LANE));
  drawAxis(pen, resolve, height);
  lanes.forEach((lane, index) => {
    const middle = laneTop(index) + LANE / 2;
    const busy = drawLane(pen, resolve, lane, laneTop(index));
    pen.fillStyle = resolve(index === view.lane ? "var(--accent)" : "var(--ink)");
    pen.fillText(lane.name, 14, middle, GUTTER - 20);
    pen.fillStyle = resolve("var(--faint)");
    pen.textAlign = "right";
    pen.fillText(percent(busy, view.to - view.from), GUTTER + plotWidth() + MARGIN - 14, middle);
  });

  const inside = (time) => clamp(toPixel(time), GUTTER, GUTTER + plotWidth());
  pen.strokeStyle = pen.fillStyle = resolve("var(--ink)");
  pen.lineWidth = 1.5;
  if (view.span)
    pen.strokeRect(inside(view.span.start), laneTop(view.lane), inside(view.span.end) - inside(view.span.start), LANE);
  pen.globalAlpha = 0.15;
  if (view.drag) pen.fillRect(inside(view.drag[0]), AXIS, inside(view.drag[1]) - inside(view.drag[0]), height - AXIS - 10);

  for (const { button, from, to } of view.stops) button.ariaPressed = from === view.from && to === view.to;
  $("readout").textContent = view.span
    ? describeSpan(lanes[view.lane], view.span).join(" · ")
    : `cycles ${grouped(view.from)} to ${grouped(view.to)}`;
}

function describeSpan(lane, { name, start, end, busy, count, bytes }) {
  return [
    `${name} on ${lane.name}`,
    `${count > 1 ? `${grouped(count)} spans, ` : ""}${grouped(busy)} cycles${bytes ? `, ${grouped(bytes)} bytes` : ""}`,
    `${grouped(start)} to ${grouped(end)}`,
  ];
}

function fitted(middle, length) {
  length = clamp(length, Math.min(20, duration), duration);
  const from = clamp(middle - length / 2, 0, duration - length);
  return { from, to: from + length };
}

function showTime(range, span = null) {
  Object.assign(view, { from: range.from, to: range.to, span });
  drawTimeline();
}

function zoomTime(factor, about = view.span?.start ?? (view.from + view.to) / 2) {
  showTime(fitted(about + ((view.from + view.to) / 2 - about) * factor, (view.to - view.from) * factor), view.span);
}

function panTime(share) {
  const length = view.to - view.from;
  showTime(fitted(view.from + length * (0.5 + share), length));
}

function stepLane(step) {
  view.lane = clamp(view.lane + step, 0, lanes.length - 1);
  view.span = null;
  stepSpan(1);
}

function stepSpan(step) {
  view.lane = Math.max(view.lane, 0);
  const { spans } = lanes[view.lane];
  const span = view.span ? (spans[spans.indexOf(view.span) + step] ?? view.span) : spans.find(({ end }) => end > view.from);
  const hidden = span && (span.end <= view.from || span.start >= view.to);
  showTime(hidden ? fitted(span.start, view.to - view.from) : view, span);
}

function spanUnder({ offsetX, offsetY }) {
  const index = Math.floor((offsetY - AXIS - GAP / 2) / (LANE + GAP));
  const near = (slack) => (span) => toPixel(span.start) - slack <= offsetX && offsetX <= toPixel(span.end) + slack;
  const spans = offsetX >= GUTTER ? (lanes[index]?.spans ?? []) : [];
  return [index, spans.findLast(near(0)) ?? spans.find(near(2))];
}

function followPointer(canvas) {
  canvas.onpointerdown = (pointer) => {
    canvas.setPointerCapture(pointer.pointerId);
    view.drag = [toTime(pointer.offsetX), toTime(pointer.offsetX)];
  };
  canvas.onpointermove = (pointer) => {
    const [lane, span] = spanUnder(pointer);
    hideTip();
    if (view.drag) {
      view.drag[1] = toTime(pointer.offsetX);
      drawTimeline();
    } else if (span) {
      showTip(pointer.clientX, pointer.clientY, ...describeSpan(lanes[lane], span));
    }
  };
  canvas.onpointerup = (pointer) => {
    const [from, to] = view.drag ?? [0, 0];
    const [lane, span] = spanUnder(pointer);
    view.drag = null;
    view.lane = span ? lane : -1;
    if (Math.abs(toPixel(to) - toPixel(from)) > 4) showTime(fitted((from + to) / 2, Math.abs(to - from)));
    else showTime(view, span);
  };
  canvas.onpointercancel = () => (view.drag = null);
  canvas.onpointerleave = hideTip;
  canvas.ondblclick = () => showTime(view.stops[0]);
  // A plain wheel still scrolls the page. A pinch comes as a wheel with Ctrl.
  canvas.addEventListener("wheel", (wheel) => {
    if (wheel.ctrlKey || wheel.metaKey) zoomTime(Math.exp(clamp(wheel.deltaY, -40, 40) / 100), toTime(wheel.offsetX));
    else if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) panTime(wheel.deltaX / plotWidth());
    else return;
    wheel.preventDefault();
  }, { passive: false });
}

// The whole run, and a view of each phase of the first pipeline that is a few tiles wide.
function addStops() {
  const spans = lanes.find((lane) => lane.spans.some(({ name }) => name === "pipe-up"))?.spans ?? [];
  const [up, steady, down] = Object.keys(PHASES).map((phase) => spans.find(({ name }) => name === phase));
  const work = lanes.find((lane) => lane.name.endsWith("kernels"))?.spans.find(({ start }) => start >= up?.start);
  const tile = Math.max(...[up, down, work].map((span) => (span ? span.busy / span.count : 0)));
  const length = Math.min(8 * tile, (down?.end ?? duration) - (up?.start ?? 0));
  view.stops = [
    { name: "Whole run", from: 0, to: duration },
    up && { name: "Pipe-up", ...fitted(up.start + 0.47 * length, length) },
    steady && { name: "Steady state", ...fitted((steady.start + steady.end) / 2, length) },
    down && { name: "Pipe-down", ...fitted(down.end - 0.47 * length, length) },
  ].filter((stop) => stop);
  for (const stop of view.stops) stop.button = make("button", { type: "button", onclick: () => showTime(stop) }, stop.name);
  $("stops").append(...view.stops.map((stop) => stop.button));
}

function addKey() {
  const MAX_NAMED = 16;
  const colours = new Map(lanes.flatMap((lane) => lane.spans.map(({ name }) => [name, spanColour(lane, name)])));
  $("key").append(...[...colours].slice(0, MAX_NAMED).map(([name, colour]) =>
    make("div", { className: "swatch", style: { "--colour": colour } }, name)));
}

function startTimeline() {
  const canvas = $("timeline");
  $("timeline-panel").hidden = !lanes.length;
  if (!lanes.length) return;
  canvas.ariaLabel = `Timeline of ${lanes.map((lane) => lane.name).join(", ")}`;
  addStops();
  addKey();
  followPointer(canvas);
  $("zoom-in").onclick = () => zoomTime(0.5);
  $("zoom-out").onclick = () => zoomTime(2);
  onKeys(canvas, {
    "+": () => zoomTime(0.5),
    "=": () => zoomTime(0.5),
    "-": () => zoomTime(2),
    ArrowLeft: () => panTime(-0.2),
    ArrowRight: () => panTime(0.2),
    ArrowUp: () => stepLane(-1),
    ArrowDown: () => stepLane(1),
    n: () => stepSpan(1),
    p: () => stepSpan(-1),
    Escape: () => showTime(view.stops[0]),
  });
  new ResizeObserver(drawTimeline).observe(canvas.parentElement);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawTimeline);
  panels.push({ parts: ["theme", "scope"], draw: drawTimeline });
}
