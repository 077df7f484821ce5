// The chosen function's lines or instructions, with what each cost.

const KEYWORDS = `asm auto bool break case char class const constexpr continue default do double else
  enum extern float for goto if inline int long namespace restrict return short signed sizeof static
  struct switch template typedef typename union unsigned void volatile while \\w+_t`.split(/\s+/);
const TOKEN = new RegExp([
  /(?<comment>\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:[\s/].*|$))/.source,
  /(?<literal>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])+'|\b\d[\w.]*)/.source,
  `(?<keyword>^\\s*#\\s*\\w+|\\b(?:${KEYWORDS.join("|")})\\b)`,
].join("|"), "g");

function highlight(text, pattern) {
  const pieces = [];
  let done = 0;
  for (const match of text.matchAll(pattern)) {
    const className = Object.keys(match.groups).find((kind) => match.groups[kind]);
    pieces.push(text.slice(done, match.index), make("span", { className }, match[0]));
    done = match.index + match[0].length;
  }
  return [...pieces, text.slice(done)];
}

// The instructions that are the function's, or are inlined into it, each with its frame there.
function instructionsOf(id) {
  const costs = new Map(state.scope.costs.map(([location, ...values]) => [location, values]));
  return data.code.flatMap(([location, address, text, innermost]) => {
    let frame = data.frames[innermost];
    while (frame && frame.function !== id) frame = data.frames[frame.outer];
    const values = costs.get(location) ?? [];
    const [self, called] = [values[state.event] ?? 0, values[eventCount + state.event] ?? 0];
    return frame ? { address, text, frame, inner: data.frames[innermost], self, called } : [];
  });
}

function sourceRows(id, instructions) {
  const rows = [];
  const byLine = new Map();
  const extents = data.extents.filter(([owner]) => owner === id);
  for (const [, source, first, last] of extents) {
    const { path, lines } = data.sources[source];
    if (extents.length > 1) rows.push({ heading: baseName(path) });
    for (let line = first; line <= last; line++) {
      if (!(line in lines)) continue;
      rows.push({ place: line, code: highlight(lines[line] ?? "", TOKEN), self: 0, called: 0 });
      byLine.set(`${source}:${line}`, rows.at(-1));
    }
  }
  const rest = { place: "", code: [make("span", { className: "comment" }, "(code that has no line)")], self: 0, called: 0 };
  for (const { frame, self, called } of instructions) {
    const row = byLine.get(`${frame.source}:${frame.line}`) ?? rest;
    row.self += self;
    row.called += called;
  }
  return rows.length && (rest.self || rest.called) ? [...rows, rest] : rows;
}

function assemblyRows(instructions) {
  const pattern = /(?<keyword>^\S+)|(?<literal>(?<![\w$])-?\d\w*)/g;
  let last;
  return instructions.flatMap(({ address, text, inner, self, called }) => {
    const row = { place: address?.slice(2) ?? "", code: highlight(text ?? "", pattern), self, called };
    if (!inner.line || !inner.source || inner === last) return row;
    last = inner;
    const { path, lines } = data.sources[inner.source];
    return [{ heading: `${baseName(path)}:${inner.line}  ${lines[inner.line]?.trim() ?? ""}` }, row];
  });
}

function listingRow({ heading, place, code, self, called }, hottest, calls) {
  if (heading)
    return make("tr", { className: "heading" }, make("td", { colSpan: calls ? 4 : 3 }), make("td", { className: "code" }, heading));
  const heat = self || called ? 4 + (24 * (self + called)) / hottest : 0;
  return make("tr", { style: { "--share": `${heat}%` } },
    make("td", { className: "number" }, self > 0 && grouped(self)),
    make("td", { className: "number" }, self > 0 && percent(self)),
    calls && make("td", { className: "number" }, called > 0 && percent(called)),
    make("td", { className: "number dim" }, String(place)),
    make("td", { className: "code" }, ...code));
}

function drawSource() {
  const about = data.functions[state.chosen];
  const instructions = instructionsOf(state.chosen).filter(({ address }) => address);
  const lines = sourceRows(state.chosen, instructions);
  const assembly = state.assembly || !lines.length;
  const rows = assembly ? assemblyRows(instructions) : lines;
  const cost = (row) => (row.heading ? 0 : row.self + row.called);
  const hottest = rows.reduce((most, row) => Math.max(most, cost(row)), 0);
  const calls = rows.some((row) => row.called);

  const path = data.sources[about?.source]?.path;
  $("source-title").textContent = $("source-title").title = about?.name ?? "Source";
  $("source-place").textContent = path ? `${baseName(path)}:${about.line}` : about?.image ? data.images[about.image] : "";
  $("source-place").title = path ?? "";
  $("show-source").disabled = !lines.length;
  $("show-source").ariaPressed = !assembly;
  $("show-assembly").ariaPressed = assembly;
  $("source-note").textContent = rows.length ? "" : "The page has no code for this.";

  const titles = ["Self", "%", calls && "Callees", assembly ? "Address" : "Line"].filter((title) => title);
  const cells = titles.map((title) => make("th", { className: "number", scope: "col" }, title));
  const elements = rows.map((row) => listingRow(row, hottest, calls));
  const pane = $("listing").parentElement;
  $("listing").tHead.replaceChildren(make("tr", {}, ...cells, make("th")));
  $("listing").tBodies[0].replaceChildren(...elements);
  const hot = elements[rows.findIndex((row) => cost(row) === hottest)]?.offsetTop ?? 0;
  pane.scrollTop = hot < 0.8 * pane.clientHeight ? 0 : hot - pane.clientHeight / 2;
}

function startSource() {
  $("show-source").onclick = () => update({ assembly: false });
  $("show-assembly").onclick = () => update({ assembly: true });
  panels.push({ parts: ["event", "scope", "chosen", "assembly"], draw: drawSource });
}
