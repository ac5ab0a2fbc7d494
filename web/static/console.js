// What htmx and the browser do not already do.

/** @param {string} name @param {(event: CustomEvent, target: Element) => void} handle */
function on(name, handle) {
  document.addEventListener(name, (event) => {
    if (event.target instanceof Element) handle(/** @type {CustomEvent} */ (event), event.target);
  });
}

// A page refreshes itself, but not while it is hidden or someone is typing or selecting in it.
on("htmx:before:request", (event, target) => {
  if (target.id !== "page" || event.detail.ctx.sourceEvent?.type === "changed") return;
  const busy = target.querySelector(":popover-open, select:focus, input:focus") || !getSelection()?.isCollapsed;
  if (document.hidden || busy) event.preventDefault();
});

// A refresh that fails leaves the page as it was.
on("htmx:after:request", (event, target) => {
  const status = event.detail.ctx.response.status;
  if (target.id === "page" && status >= 400 && status !== 401) event.preventDefault();
});

// A refused form marks the field that the refusal names.
on("htmx:after:swap", (_, form) => {
  if (!(form instanceof HTMLFormElement)) return;
  const wrong = form.querySelector("[data-argument]")?.getAttribute("data-argument");
  for (const field of form.querySelectorAll("input, select, textarea")) {
    const isWrong = field.getAttribute("name") === wrong;
    field.setAttribute("aria-invalid", String(isWrong));
    if (isWrong && field instanceof HTMLElement) field.focus();
  }
});

// An accepted form closes.
on("changed", (_, form) => {
  if (!(form instanceof HTMLFormElement) || !form.popover) return;
  form.hidePopover();
  form.reset();
  form.querySelector(".outcome")?.replaceChildren();
  form.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
});

on("change", (_, field) => {
  if (field.matches("[data-submit]")) field.closest("form")?.requestSubmit();
});

on("click", (_, button) => {
  if (button.matches("[data-dismiss]")) button.closest("#secret")?.replaceChildren();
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
