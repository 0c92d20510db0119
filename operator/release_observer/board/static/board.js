// Keeps the page up to date, and copies commands. The pages can be read without it.
"use strict";

const PAUSE_MS = 1000;
const PATIENCE_MS = 10000;
let version = null;

document.documentElement.classList.add("scripted");

// The cookie has taken over, so a copied address need not hold the token.
const address = new URL(location);
address.searchParams.delete("token");
history.replaceState(null, "", address);

function describe(element) {
  return `${element.tagName} ${element.getAttribute("href") ?? element.dataset.copy ?? element.textContent}`;
}

// What each region was when the server last sent it. The browser's own copy changes as it is used.
const sent = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));

// Returns false if a region was left for later, because the reader is selecting its text.
function swap(page) {
  const selection = getSelection();
  let whole = true;
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const region = document.getElementById(fresh.id);
    if (!region || sent.get(fresh.id) === fresh.innerHTML) continue;
    if (!selection.isCollapsed && region.contains(selection.anchorNode) && region.id === "content") {
      whole = false;
      continue;
    }
    const focused = region.contains(document.activeElement) ? describe(document.activeElement) : null;
    const scrolled = [...region.querySelectorAll(".scroll")].map((each) => each.scrollLeft);
    sent.set(fresh.id, fresh.innerHTML);
    region.replaceChildren(...fresh.childNodes);
    region.querySelectorAll(".scroll").forEach((each, index) => (each.scrollLeft = scrolled[index] ?? 0));
    const controls = focused ? [...region.querySelectorAll("a, button, [tabindex]")] : [];
    controls.find((each) => describe(each) === focused)?.focus({ preventScroll: true });
  }
  document.title = page.title;
  return whole;
}

function setLost(message) {
  const notice = document.getElementById("lost");
  if (message && notice.hidden) {
    notice.lastElementChild.textContent = `${message} This page is as it was at ${new Date().toLocaleTimeString()}.`;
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
      const whole = swap(new DOMParser().parseFromString(await response.text(), "text/html"));
      version = whole ? response.headers.get("ETag") : null;
    } else if (response.status !== 304) {
      throw new Error(response.status === 403 ? "The board was restarted: open the URL that it printed." : "");
    }
    setLost(null);
  } catch (error) {
    setLost((error.name === "Error" && error.message) || "The board does not answer. Is relobs board still running?");
  }
  // A page that is slow to make is asked for less often.
  setTimeout(refresh, Math.min(Math.max(PAUSE_MS, 5 * (performance.now() - started)), PATIENCE_MS));
}

setTimeout(refresh, PAUSE_MS);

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
