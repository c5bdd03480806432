// Small parts that every page builds.
// The page's scripts are joined into one module, so they share their names without imports.

/**
 * Text only ever enters the page as text nodes.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** `name` is for a button whose face is only a sign. @param {string} face @param {() => void} action @param {string} [name] */
function button(face, action, name) {
  const made = element("button", "", face);
  made.type = "button";
  if (name) made.title = made.ariaLabel = name;
  made.addEventListener("click", action);
  return made;
}

/**
 * A button that copies the text of `source`, and the place where it says how that went.
 * @param {string} face @param {Element} source @param {() => Promise<string | null>} whyNot Asked first.
 */
function copyButton(face, source, whyNot = async () => null) {
  const outcome = element("output", "muted");
  let timer = 0;
  const copy = async () => {
    const refusal = await whyNot();
    if (refusal) return refusal;
    try {
      await navigator.clipboard.writeText(source.textContent ?? "");
      return "Copied.";
    } catch {
      // A page that is hosted without TLS has no clipboard.
      getSelection()?.selectAllChildren(source);
      return "It is selected: press Ctrl-C.";
    }
  };
  const made = button(face, async () => {
    outcome.value = await copy();
    clearTimeout(timer);
    timer = window.setTimeout(() => (outcome.value = ""), 5000);
  });
  return element("div", "actions", made, outcome);
}

/** Each closes one kind of thing, and says whether that was open. Escape tries them in order. @type {(() => boolean)[]} */
const closers = [];

function closeFoldAroundFocus() {
  const fold = document.activeElement?.closest("details[open]");
  fold?.removeAttribute("open");
  fold?.querySelector("summary")?.focus();
}

addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && !closers.some((close) => close())) closeFoldAroundFocus();
});
