// The heading, the main figures, and how the whole divides by cause, thread, hart and image.

const totalOf = (event) => state.scope.totals[data.events.indexOf(event)];

function figures() {
  const harts = state.scope.kind === "all" ? data.scopes.filter((scope) => scope.kind === "hart").length : 0;
  const list = [[grouped(total()), data.events[state.event] + (harts ? " on all harts" : "")]];
  const [cycles, instructions] = [totalOf("cycles"), totalOf("instructions")];
  if (data.period) {
    list.push([grouped(data.period), "cycles apart"], [grouped(data.lost), "lost"]);
  } else if (cycles && instructions) {
    const other = data.events[state.event] === "cycles" ? "instructions" : "cycles";
    list.push([grouped(totalOf(other)), other], [(instructions / cycles).toFixed(2), "per cycle"]);
  }
  return list.map(([value, name]) => make("div", {}, make("dt", {}, name), make("dd", {}, value)));
}

// Each part is {name, value, colour, pressed, choose}.
function shareStrip(title, parts, whole) {
  const MAX_NAMED = 8;
  parts = parts.filter((part) => part.value > 0).sort((a, b) => b.value - a.value);
  if (parts.length < 2) return [];
  const rest = whole - parts.reduce((sum, part) => sum + part.value, 0);
  const pieces = [...parts, ...(rest > 0 ? [{ name: "the rest", value: rest, colour: "var(--grey)" }] : [])];
  const strip = pieces.map(({ name, value, colour }) =>
    make("span", { title: `${name}: ${grouped(value)}`, style: { "--colour": colour, flex: `${value / whole} 1 0` } }));
  const legend = parts.slice(0, MAX_NAMED).map(({ name, value, colour, pressed, choose }) =>
    make("button", { type: "button", id: `${title} ${name}`, onclick: choose, ariaPressed: pressed, style: { "--colour": colour } },
      name, make("span", {}, percent(value, whole))));
  return make("div", { className: "share", role: "group", ariaLabel: title },
    make("div", { className: "strip" }, ...strip), make("div", { className: "legend" }, ...legend));
}

function causeStrip() {
  const cycles = data.events.indexOf("cycles");
  const causes = data.events.flatMap((name, event) => (/^(stall-|idle$|dma-wait$)/.test(name) ? event : []));
  const parts = causes.map((event, index) => ({
    name: data.events[event],
    value: state.scope.totals[event],
    colour: { idle: "var(--grey)", "dma-wait": palette(4) }[data.events[event]] ?? palette([1, 5, 3, 0, 6, 7][index % 6]),
    pressed: event === state.event,
    choose: () => update({ event: event === state.event ? cycles : event }),
  }));
  if (cycles < 0) return [];
  const working = totalOf("cycles") - parts.reduce((sum, part) => sum + part.value, 0);
  parts.push({ name: "working", value: working, colour: palette(2), choose: () => update({ event: cycles }) });
  return shareStrip("Cycles by cause", parts, totalOf("cycles"));
}

// A thread, hart or image keeps its colour in every panel.
function scopeColour(kind, name) {
  const index = data.scopes.filter((scope) => scope.kind === kind).findIndex((scope) => scope.name === name);
  if (index < 0) return undefined;
  if (name.startsWith("[")) return "var(--grey)";
  if (kind !== "image") return palette([3, 5, 4, 7, 6, 2, 0, 1][index % 8]); // those of images last
  const image = data.images.indexOf(name);
  return palette(image > 1 ? [0, 2, 3, 6, 7, 5][(image - 2) % 6] : 1);
}

function scopeStrip(kind) {
  const parts = data.scopes.filter((scope) => scope.kind === kind).map((scope) => ({
    name: scope.name,
    value: scope.totals[state.event],
    colour: scopeColour(kind, scope.name),
    pressed: scope === state.scope,
    choose: () => update({ scope: scope === state.scope ? data.scopes[0] : scope }),
  }));
  return shareStrip(`By ${kind}`, parts, data.scopes[0].totals[state.event]);
}

function drawSummary() {
  const focused = document.activeElement.id;
  $("event").selectedIndex = state.event;
  $("scope").selectedIndex = data.scopes.indexOf(state.scope);
  $("figures").replaceChildren(...figures());
  $("shares").replaceChildren(...[causeStrip(), ...["thread", "hart", "image"].map(scopeStrip)].flat());
  if (focused) $(focused)?.focus();
}

function warnings() {
  const kept = data.scopes[0].totals[data.event];
  return [
    data.outcome && data.outcome !== "exit" && `The run was cut short: ${data.outcome}.`,
    data.lost > 0 &&
      `${grouped(data.lost)} samples (${percent(data.lost, data.lost + data.unfiltered)}) were lost, because the ring was full.`,
    kept !== data.unfiltered && `Filters have kept ${percent(kept, data.unfiltered)} of the profile.`,
    ...data.warnings,
  ].filter((text) => text);
}

function startSummary() {
  const program = baseName(data.program ?? "");
  document.title = `${program} on ${data.machine} · Outboard`;
  Object.assign($("program"), { textContent: program, title: data.program });
  $("about").textContent = `on ${data.machine} · ${data.period ? "sampled" : "exact"} profile`;
  $("warnings").append(...warnings().map((text) => make("p", { className: "warning" }, text)));

  $("event").append(...data.events.map((name, event) => make("option", { disabled: !data.scopes[0].totals[event] }, name)));
  $("scope").append(...data.scopes.map(({ kind, name }) =>
    make("option", {}, kind === "thread" || kind === "image" ? `${kind}: ${name}` : name)));
  for (const select of [$("event"), $("scope")]) select.parentElement.hidden = select.length < 2;
  $("event").onchange = () => update({ event: $("event").selectedIndex });
  $("scope").onchange = () => update({ scope: data.scopes[$("scope").selectedIndex] });
  panels.push({ parts: ["event", "scope"], draw: drawSummary });
}
