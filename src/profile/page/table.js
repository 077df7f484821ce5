// The functions, in a table that can be sorted and searched. Choosing one shows its source.

const MAX_ROWS = 400;

const columns = [
  { title: "Function", key: (row) => data.functions[row.id].name, rising: true },
  { title: "Self", key: (row) => row.self, number: true },
  { title: "Self %", key: (row) => row.self, number: true },
  { title: "Total %", key: (row) => row.total, number: true },
  { title: data.images.length > 2 ? "Image" : "File", key: (row) => placeOf(row.id), rising: true },
];
const sorting = { column: columns[1], rising: false };

function placeOf(id) {
  const { image, source } = data.functions[id];
  if (data.images.length > 2) return image ? data.images[image] : "";
  return baseName(data.sources[source]?.path ?? "");
}

function tableRows() {
  const { column: { key }, rising } = sorting;
  const order = (a, b) => (typeof a === "string" ? a.localeCompare(b) : a - b);
  return state.scope.rows
    .map(([id, ...values]) => ({ id, self: values[state.event], total: values[eventCount + state.event] }))
    .filter((row) => row.total && matchesSearch(row.id))
    .sort((a, b) => (rising ? 1 : -1) * order(key(a), key(b)) || b.total - a.total);
}

function meter(value, colour) {
  const style = { "--share": `${(100 * value) / total()}%`, "--colour": colour };
  return make("td", { className: "number meter", style }, value > 0 && percent(value));
}

function tableRow({ id, self, total }) {
  const { name, inlined } = data.functions[id];
  return make("tr", { functionId: id, tabIndex: -1, onclick: () => update({ chosen: id }) },
    make("td", { className: "name swatch", title: name, style: { "--colour": functionColour(id) } },
      name, inlined && make("span", { className: "tag" }, "inlined")),
    make("td", { className: "number" }, grouped(self)),
    meter(self, "var(--heat)"),
    meter(total, "var(--c0)"),
    make("td", { className: "place dim" }, placeOf(id)));
}

function markChosenRow() {
  const rows = [...$("functions").tBodies[0].rows];
  const entry = rows.find((row) => row.functionId === state.chosen) ?? rows[0];
  for (const row of rows) {
    row.ariaCurrent = row.functionId === state.chosen;
    row.tabIndex = row === entry ? 0 : -1;
  }
}

function drawTable() {
  const rows = tableRows();
  for (const column of columns)
    column.cell.ariaSort = column !== sorting.column ? null : sorting.rising ? "ascending" : "descending";
  $("functions").tBodies[0].replaceChildren(...rows.slice(0, MAX_ROWS).map(tableRow));
  $("table-note").textContent = [
    !rows.length && "Nothing to show.",
    rows.length > MAX_ROWS && `Search or sort to see the other ${grouped(rows.length - MAX_ROWS)}.`,
    state.scope.left_out > 0 && `The page leaves out the ${grouped(state.scope.left_out)} smallest; the text report has them.`,
  ].filter((text) => text).join(" ");
  markChosenRow();
}

function chooseRow(row) {
  if (!row) return;
  update({ chosen: row.functionId });
  row.focus();
}

function startTable() {
  for (const column of columns) {
    const sort = () => {
      sorting.rising = column === sorting.column ? !sorting.rising : Boolean(column.rising);
      sorting.column = column;
      drawTable();
    };
    column.cell = make("th", { scope: "col", className: column.number ? "number" : "" },
      make("button", { type: "button", onclick: sort }, column.title));
  }
  const body = $("functions").tBodies[0];
  $("functions").tHead.rows[0].append(...columns.map((column) => column.cell));
  $("search").oninput = () => update({ search: $("search").value.trim().toLowerCase() });
  onKeys($("search"), { ArrowDown: () => chooseRow(body.rows[0]), Enter: () => chooseRow(body.rows[0]) });
  onKeys(body, {
    ArrowUp: (row) => chooseRow(row.previousElementSibling),
    ArrowDown: (row) => chooseRow(row.nextElementSibling),
    Home: () => chooseRow(body.firstElementChild),
    End: () => chooseRow(body.lastElementChild),
    Enter: chooseRow,
  });
  panels.push({ parts: ["event", "scope", "search"], draw: drawTable });
  panels.push({ parts: ["chosen"], draw: markChosenRow });
}
