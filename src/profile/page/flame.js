// The tree of calls, with callers above. Each box is as wide as its share of the one zoomed to.

const [FLAME_ROW, FULL_BAR] = [22, 0.998];
const flame = { nodes: [], zoomed: null, focused: null };

function growFlame() {
  const same = flame.scope === state.scope;
  const [zoomed, focused] = [flame.zoomed, flame.focused].map((node) => (same ? node.index : 0));
  const nodes = [{ index: 0, id: 0, value: total(), depth: 0, children: [] }];
  for (const [above, id, ...values] of state.scope.nodes) {
    const parent = nodes[above];
    const node = { index: nodes.length, id, parent, value: values[state.event], depth: parent.depth + 1, children: [] };
    nodes.push(node);
    if (node.value) parent.children.push(node);
  }
  for (const node of nodes) node.children.sort((a, b) => b.value - a.value);
  const alive = (index) => (nodes[index].value ? nodes[index] : nodes[0]);
  Object.assign(flame, { nodes, scope: state.scope, zoomed: alive(zoomed), focused: alive(focused) });
}

const nodeName = (node) => (node.parent ? data.functions[node.id].name : state.scope.name);

function describeNode(node, x, y) {
  const about = data.functions[node.id];
  showTip(x, y, nodeName(node), `${grouped(node.value)} ${data.events[state.event]}, ${percent(node.value)}`,
    node.parent && `${about.inlined ? "inlined, in" : "in"} ${data.images[about.image]}`);
}

function flameButton(node, { roomy = true, style = {} }, ...label) {
  const classes = {
    inlined: node.parent && data.functions[node.id].inlined,
    unmatched: node.parent && !matchesSearch(node.id),
    chosen: node.parent && node.id === state.chosen && roomy,
  };
  return (node.box = make("button", {
    type: "button",
    tabIndex: -1,
    className: Object.keys(classes).filter((name) => classes[name]).join(" "),
    ariaLabel: `${nodeName(node)}, ${percent(node.value)}`,
    onclick: () => zoomFlame(node),
    onpointermove: (pointer) => describeNode(node, pointer.clientX, pointer.clientY),
    style,
  }, ...label));
}

function flameBox(node, row, left, width, pixels) {
  const [name, room] = [nodeName(node), width * pixels];
  const colour = node.parent ? functionColour(node.id) : "var(--grey)";
  const style = { left: `${100 * left}%`, width: `${100 * width}%`, top: `${FLAME_ROW * row}px`, "--colour": colour };
  return flameButton(node, { roomy: room > 10, style },
    room > 28 && name, room > 7 * name.length + 60 && make("span", {}, percent(node.value)));
}

// Callers that would only be one full bar above another are a line of names instead.
function drawFlame() {
  const hadFocus = $("flame").contains(document.activeElement);
  const pixels = $("boxes").clientWidth;
  const [trunk, boxes] = [[], []];
  let [base, rows] = [flame.zoomed, 0];
  while (base.children[0]?.value >= FULL_BAR * flame.zoomed.value) base = base.children[0];
  for (const node of flame.nodes) node.box = null;
  for (let node = base.parent; node; node = node.parent) trunk.unshift(flameButton(node, {}, nodeName(node)));
  for (const pending = [[base, 0, 1]]; pending.length; ) {
    let [node, left, width] = pending.pop();
    boxes.push(flameBox(node, node.depth - base.depth, left, width, pixels));
    rows = Math.max(rows, node.depth - base.depth + 1);
    for (const child of node.children) {
      const share = child.value / base.value;
      if (share * pixels >= 2) pending.push([child, left, share]);
      left += share;
    }
  }
  $("trunk").replaceChildren(...trunk);
  $("boxes").replaceChildren(...boxes);
  $("boxes").style.height = `${FLAME_ROW * rows}px`;
  $("unzoom").hidden = !flame.zoomed.parent;
  if (!flame.focused.box) flame.focused = flame.zoomed;
  flame.focused.box.tabIndex = 0;
  if (hadFocus) flame.focused.box.focus();
}

function zoomFlame(node) {
  flame.zoomed = flame.focused = node;
  hideTip();
  update({ chosen: node.parent ? node.id : state.chosen });
}

function focusNode(node) {
  if (!node?.box) return;
  flame.focused.box.tabIndex = -1;
  flame.focused = node;
  node.box.tabIndex = 0;
  node.box.focus();
  const { left, bottom } = node.box.getBoundingClientRect();
  describeNode(node, left, bottom - 12);
}

function besideFocus(step) {
  const row = flame.nodes.filter((node) => node.box && node.depth === flame.focused.depth);
  row.sort((a, b) => a.box.offsetLeft - b.box.offsetLeft);
  return row[row.indexOf(flame.focused) + step];
}

function startFlame() {
  $("unzoom").onclick = () => {
    zoomFlame(flame.nodes[0]);
    flame.focused.box.focus();
  };
  $("flame").onpointerleave = hideTip;
  $("flame").addEventListener("focusout", hideTip);
  onKeys($("flame"), {
    ArrowUp: () => focusNode(flame.focused.parent),
    ArrowDown: () => focusNode(flame.focused.children.find((child) => child.box)),
    ArrowLeft: () => focusNode(besideFocus(-1)),
    ArrowRight: () => focusNode(besideFocus(1)),
    Escape: () => zoomFlame(flame.nodes[0]),
  });
  addEventListener("resize", drawFlame);
  panels.push({ parts: ["event", "scope"], draw: growFlame });
  panels.push({ parts: ["event", "scope", "chosen", "search"], draw: drawFlame });
}
