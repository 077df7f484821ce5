// The profile, what is chosen in it, and what every panel uses. Text from the profile only ever
// reaches the page as text nodes. data.c writes the data, and describes it.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const eventCount = data.events.length;

const state = { event: data.event, scope: data.scopes[0], chosen: 0, search: "", assembly: false };

// Each panel names the parts of the state that it shows, and is drawn again when one changes.
const panels = [];

function update(changes) {
  Object.assign(state, changes);
  for (const { parts, draw } of panels) if (parts.some((part) => part in changes)) draw();
}

function make(tag, properties = {}, ...children) {
  const { style = {}, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  element.append(...children.filter((child) => child));
  return element;
}

const total = () => state.scope.totals[state.event];
const grouped = (value) => Math.round(value).toLocaleString("en-US");
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const palette = (index) => `var(--c${index % 8})`;

function percent(part, whole = total()) {
  const share = whole ? (100 * part) / whole : 0;
  return share > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

const matchesSearch = (id) => data.functions[id].name.toLowerCase().includes(state.search);

// The program is warm, and each other image has a hue of its own. A name always gets one shade.
function functionColour(id) {
  const { name, image } = data.functions[id];
  if (name.startsWith("[")) return "var(--grey)";
  let hash = 0;
  for (const letter of name) hash = (Math.imul(hash, 31) + letter.charCodeAt(0)) >>> 0;
  const shade = (Math.imul(hash, 2654435761) >>> 0) / 2 ** 32;
  const hue = image > 1 ? [250, 170, 300, 210, 340, 130][(image - 2) % 6] + 24 * shade - 12 : 32 + 58 * shade;
  return `oklch(${0.77 + 0.09 * shade} ${image > 1 ? 0.1 : 0.125} ${hue})`;
}

function showTip(x, y, ...lines) {
  const tip = $("tip");
  tip.replaceChildren(...lines.filter((line) => line).map((line) => make("div", {}, line)));
  tip.hidden = false;
  tip.style.left = "0";
  tip.style.left = `${clamp(x + 14, 0, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${y + 18 + tip.offsetHeight > innerHeight ? y - tip.offsetHeight - 8 : y + 18}px`;
}

function hideTip() {
  $("tip").hidden = true;
}

// Gives plain keys their actions, and leaves the browser's own shortcuts alone.
function onKeys(element, actions) {
  element.addEventListener("keydown", (key) => {
    const typing = element === document && key.target.matches("input, select");
    if (typing || key.ctrlKey || key.metaKey || key.altKey || !Object.hasOwn(actions, key.key)) return;
    key.preventDefault();
    actions[key.key](key.target);
  });
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  update({ theme: root.dataset.theme });
}

function start() {
  startSummary();
  startTimeline();
  startFlame();
  startTable();
  startSource();
  $("theme").onclick = switchTheme;
  onKeys(document, {
    "/": () => $("search").focus(),
    t: switchTheme,
    a: () => update({ assembly: !state.assembly }),
  });
  const own = tableRows().filter(({ id }) => !data.functions[id].name.startsWith("["));
  update({ ...state, chosen: own[0]?.id ?? 0 });
}
