// Keeps the page up to date, and copies commands. The pages can be read without it.
"use strict";

const PAUSE_MS = 1000;
const PATIENCE_MS = 10000;
let version = null;
let confirmed = new Date();

document.documentElement.classList.add("scripted");

// The cookie has taken over, so a copied address need not hold the token.
const address = new URL(location);
address.searchParams.delete("token");
history.replaceState(null, "", address);

// Makes `node` like `fresh`, and touches only what differs: so the focus and a selection outlast any update.
function update(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.data = fresh.data;
    return;
  }
  // Its text says what the reader's click did, and its parent's key is the command.
  if (node.dataset.copy) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  const choice = node instanceof HTMLSelectElement ? node.value : null;
  updateChildren(node, fresh);
  if (choice !== null && [...node.options].some((each) => each.value === choice)) node.value = choice;
}

function updateChildren(node, fresh) {
  const keyOf = (each) => `${each.nodeName} ${each.dataset?.key ?? ""}`;
  const spare = new Map();
  for (const child of node.childNodes) {
    if (!spare.has(keyOf(child))) spare.set(keyOf(child), []);
    spare.get(keyOf(child)).push(child);
  }
  const pairs = [...fresh.childNodes].map((wanted) => [spare.get(keyOf(wanted))?.shift(), wanted]);
  for (const child of [...spare.values()].flat()) child.remove();
  let next = node.firstChild;
  for (const [kept, wanted] of pairs) {
    if (kept) update(kept, wanted);
    if (kept && kept === next) next = next.nextSibling;
    else node.insertBefore(kept ?? wanted, next);
  }
}

function show(page) {
  const [focused, selection] = [document.activeElement, getSelection()];
  const ends = [selection.anchorNode, selection.anchorOffset, selection.focusNode, selection.focusOffset];
  const selected = selection.isCollapsed ? "" : selection.toString();
  for (const fresh of page.querySelectorAll("[data-live]")) update(document.getElementById(fresh.id), fresh);
  document.title = page.title;
  // A row that has moved has lost both.
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  const holds = (node, offset) => node.isConnected && offset <= (node.length ?? node.childNodes.length);
  if (selected && selected !== selection.toString() && holds(ends[0], ends[1]) && holds(ends[2], ends[3])) {
    selection.setBaseAndExtent(...ends);
  }
}

function setLost(message) {
  const notice = document.getElementById("lost");
  if (message) {
    if (notice.hidden) document.title = `(stopped) ${document.title}`;
    const text = `${message} This page is as it was at ${confirmed.toLocaleString()}.`;
    if (notice.lastElementChild.textContent !== text) notice.lastElementChild.textContent = text;
  }
  notice.hidden = !message;
  document.body.classList.toggle("lost", Boolean(message));
}

async function refresh() {
  const started = performance.now();
  try {
    const response = await fetch(location.href, {
      headers: version ? { "If-None-Match": version } : {},
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (response.headers.get("Content-Type")?.startsWith("text/html")) {
      show(new DOMParser().parseFromString(await response.text(), "text/html"));
      version = response.headers.get("ETag");
    } else if (response.status !== 304) {
      throw new Error(response.status === 403 ? "The board was restarted: open the URL that it printed." : "");
    }
    confirmed = new Date();
    setLost(null);
  } catch (error) {
    version = null;
    setLost((error.name === "Error" && error.message) || "The board does not answer. Is relobs board still running?");
  }
  // A page that is slow to make is asked for less often.
  setTimeout(refresh, Math.min(Math.max(PAUSE_MS, 5 * (performance.now() - started)), PATIENCE_MS));
}

setTimeout(refresh, PAUSE_MS);

// After Back or Forward, a browser puts back what was chosen for the next page.
addEventListener("pageshow", (event) => {
  if (event.persisted) document.querySelector("form")?.reset();
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button[data-copy]");
  if (!button) return;
  button.textContent = await navigator.clipboard.writeText(button.dataset.copy).then(
    () => "Copied",
    () => "Not copied",
  );
  setTimeout(() => (button.textContent = "Copy"), 1500);
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
});
