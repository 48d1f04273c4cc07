// Makes a live element look like a fresh one, changing as little as it can, so that focus,
// selection, scrolling and whatever is being typed all stay.

export function morph(live, fresh) {
  if (live.nodeType !== Node.ELEMENT_NODE) {
    if (live.data !== fresh.data) live.data = fresh.data;
    return;
  }
  copyAttributes(live, fresh);
  const wanted = pairUp([...live.childNodes], [...fresh.childNodes]);
  const kept = new Set(wanted);
  for (const node of [...live.childNodes]) {
    if (!kept.has(node)) node.remove();
  }
  let next = live.firstChild;
  for (const node of wanted) {
    while (next && !kept.has(next)) next = next.nextSibling;
    // Moving a node would take the focus from it, so the others move around it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else live.insertBefore(node, next);
  }
}

// For each fresh node, the live one with its id, or else the next of its kind that has none. A
// button never turns into another one, since it may have the focus.
function pairUp(liveNodes, freshNodes) {
  const keyOf = (node) => [node.nodeName, node.id || [node.dataset?.api, node.dataset?.body], node.getAttribute?.("name"), node.nodeName === "OPTION" && node.value].join();
  const unused = Map.groupBy(liveNodes, keyOf);
  return freshNodes.map((fresh) => {
    const live = unused.get(keyOf(fresh))?.shift();
    if (live) morph(live, fresh);
    return live ?? fresh;
  });
}

function copyAttributes(live, fresh) {
  const names = new Set([...live.getAttributeNames(), ...fresh.getAttributeNames()]);
  names.delete("open"); // the person's to say
  names.delete("aria-busy");
  names.delete("data-filled");
  for (const name of names) {
    const value = fresh.getAttribute(name);
    if (value === null) live.removeAttribute(name);
    else if (value !== live.getAttribute(name)) live.setAttribute(name, value);
  }
}
