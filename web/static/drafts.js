// A form's tabs and its choice of game load the page again. What was typed comes along.
// Passwords and files are never stored.

const STORE = "arena-draft";
const FIELDS =
  "form[data-inline]:not(.lone) :is(input:not([type=hidden], [type=password], [type=file]), select, textarea)";

const fields = () => [...document.querySelectorAll(FIELDS)];
const isTicked = (field) => field.type === "checkbox" || field.type === "radio";
const read = (field) => (isTicked(field) ? field.checked : field.value);

/** With its label, since one name can mean a model on one tab and a URL on another. */
function keyOf(field) {
  const label = field.closest(".field")?.firstElementChild.textContent;
  return `${field.name} ${isTicked(field) ? field.value : label}`;
}

function takeDraft() {
  try {
    const { to, typed } = JSON.parse(sessionStorage.getItem(STORE));
    sessionStorage.removeItem(STORE);
    return to === location.pathname ? typed : {};
  } catch {
    return {}; // There is none, or the browser allows no storage.
  }
}

const draft = takeDraft();
const served = new Map(fields().map((field) => [field, read(field)]));

for (const field of fields()) {
  const value = draft[keyOf(field)];
  if (value === undefined || (field.options && ![...field.options].some((option) => option.value === value))) continue;
  field[isTicked(field) ? "checked" : "value"] = value;
  if (read(field) !== served.get(field)) field.closest("details")?.setAttribute("open", "");
}

function keepFor(address) {
  for (const field of fields()) {
    if (read(field) !== served.get(field) || keyOf(field) in draft) draft[keyOf(field)] = read(field);
  }
  if (Object.keys(draft).length)
    sessionStorage.setItem(STORE, JSON.stringify({ to: new URL(address).pathname, typed: draft }));
}

document.addEventListener("click", ({ target }) => target.closest(".tabs a") && keepFor(target.closest("a").href));
document.addEventListener("submit", ({ target }) => target.matches(".picker") && keepFor(location.href));
