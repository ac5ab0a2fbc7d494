// What htmx and the browser do not already do.

/** The server names a question in this header, and the form comes again with the name if the answer is yes. */
const QUESTION = "proxium-question";
/** @type {WeakMap<Element, string>} */
const agreed = new WeakMap();

/** @param {string} name @param {(event: CustomEvent, target: Element) => void} handle */
function on(name, handle) {
  const listener = (/** @type {Event} */ event) => {
    if (event.target instanceof Element) handle(/** @type {CustomEvent} */ (event), event.target);
  };
  // A popover's events do not bubble.
  document.addEventListener(name, listener, { capture: true });
}

/** @param {string} text */
function failureNote(text) {
  return Object.assign(document.createElement("p"), { className: "note bad", role: "alert", textContent: text });
}

/** A proxy in front may answer with a page of its own. @param {number} status @param {string} html */
function readRefusal(status, html) {
  const own = new DOMParser().parseFromString(html, "text/html").querySelector("[data-argument]");
  return {
    text: own?.textContent ?? `The server answered with error ${status}.`,
    argument: own?.getAttribute("data-argument") ?? "",
  };
}

function refreshPage() {
  document.dispatchEvent(new CustomEvent("changed"));
}

/** @param {Element} page */
function isInUse(page) {
  const isTypedIn = [...page.querySelectorAll("input")].some((field) => field.value !== field.defaultValue && field.type !== "checkbox");
  return isTypedIn || page.querySelector(":popover-open, select:focus, input:focus, .chart:hover") || !getSelection()?.isCollapsed;
}

/** @param {Element} page @param {string} cause */
function showStale(page, cause) {
  const note = Object.assign(failureNote(`${cause} What this page shows may be out of date.`), { id: "stale" });
  const shown = document.getElementById("stale");
  if (shown?.textContent === note.textContent) return;
  shown?.remove();
  page.before(note);
}

/** In the form if it is open, where the wrong field is marked. @param {Element} form @param {string} text */
function showFailure(form, text, argument = "") {
  const place = form.matches(":popover-open") ? form.querySelector(".outcome") : document.getElementById("notice");
  place?.replaceChildren(failureNote(text));
  for (const field of form.querySelectorAll("input, select, textarea")) {
    const isWrong = field.getAttribute("name") === argument;
    field.setAttribute("aria-invalid", String(isWrong));
    if (isWrong && field instanceof HTMLElement) field.focus();
  }
}

// A page refreshes itself, but not while it is hidden or someone is typing or selecting in it.
for (const name of ["htmx:before:request", "htmx:after:request"]) {
  on(name, (event, page) => {
    if (page.id !== "page" || event.detail.ctx.sourceEvent?.type === "changed") return;
    if (document.hidden || isInUse(page)) event.preventDefault();
    document.body.classList.toggle("paused", !getSelection()?.isCollapsed);
  });
}

on("htmx:config:request", (event, source) => {
  event.detail.ctx.request.headers[QUESTION] = agreed.get(source) ?? "none";
  agreed.delete(source);
});

// Only a success is swapped in. A 401 goes on to the sign-in page.
on("htmx:after:request", (event, source) => {
  const { response, request, text } = event.detail.ctx;
  const question = response.headers.get(QUESTION);
  if (question && source instanceof HTMLFormElement) {
    event.preventDefault();
    if (!confirm(text)) return;
    agreed.set(source, question);
    // The form drops a submission until this request has ended.
    setTimeout(() => source.requestSubmit(request.submitter));
  } else if (response.status >= 400 && !response.headers.has("hx-redirect")) {
    event.preventDefault();
    const refusal = readRefusal(response.status, text);
    if (source.id === "page") return showStale(source, refusal.text);
    showFailure(source, refusal.text, refusal.argument);
    if (response.status !== 409) return;
    // The page is out of date. An open form keeps what was typed until it is closed.
    if (source.matches(":popover-open")) source.addEventListener("toggle", refreshPage, { once: true });
    else refreshPage();
  } else if (source.id === "page") {
    document.getElementById("stale")?.remove();
  }
});

on("htmx:error", (_, source) => {
  if (source.id === "page") showStale(source, source.getAttribute("data-stopped") ?? "The server cannot be reached.");
  else showFailure(source, "The server cannot be reached, so this may not have been saved. Try again.");
});

// An accepted form closes.
on("changed", (_, form) => {
  document.querySelector("#notice .bad")?.remove();
  if (form instanceof HTMLFormElement && form.popover) form.hidePopover();
});

// However a form closes, it forgets what was typed.
on("beforetoggle", (event, form) => {
  if (!(form instanceof HTMLFormElement && event instanceof ToggleEvent && event.newState === "closed")) return;
  form.reset();
  form.querySelector(".outcome")?.replaceChildren();
  form.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
});

// The second half of a double click would submit again, or hit whatever the closed form had covered.
on("click", (event, target) => {
  if (event.detail > 1 && target.closest("button")?.type === "submit") event.preventDefault();
});

on("change", (_, field) => {
  if (field.matches("[data-submit]")) field.closest("form")?.requestSubmit();
});

// Going back can bring a page out of the browser's memory, with the choice that led away from it.
addEventListener("pageshow", () => {
  for (const field of document.querySelectorAll("[data-submit]")) field.closest("form")?.reset();
});

on("click", (_, button) => {
  if (button.matches("[data-dismiss]")) button.closest(".card")?.remove();
  if (button.matches("#notice .bad")) button.remove();
  const text = button.matches("[data-copy]") && button.parentElement?.querySelector("code");
  if (!text) return;
  getSelection()?.selectAllChildren(text);
  // The clipboard is missing on plain HTTP, where the text just stays selected.
  navigator.clipboard?.writeText(text.textContent ?? "").then(() => {
    getSelection()?.removeAllRanges();
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }, () => {});
});

// A name that is cut shows all of itself under the pointer.
on("pointerover", (_, name) => {
  if (name instanceof HTMLElement && name.scrollWidth > name.clientWidth && name.matches(".name, summary, .side small")) {
    name.title = name.textContent?.trim() ?? "";
  }
});

// On a phone the pages are one row, which starts at the page that is shown.
const current = document.querySelector(".side [aria-current]");
if (current instanceof HTMLElement) current.parentElement?.scrollTo({ left: current.offsetLeft - 100 });
