// Lets files be dropped anywhere on a page that has a `data-drop` field, and folders too if it has a `data-folder`.

const MOST_NAMED = 6;
// Hidden files never leave this machine: `.env` often holds keys.
const isClutter = (path) => path.split("/").some((part) => part.startsWith(".") || part === "__pycache__");
const atPath = (file, path) => new File([file], path);

function withoutEnvironments(files) {
  const environments = files.flatMap((file) => file.name.match(/^.*\/(?=pyvenv\.cfg$)/) ?? []);
  return files.filter((file) => !environments.some((folder) => file.name.startsWith(folder)));
}

/** The files of a dropped entry, each named by its path. */
async function filesOf(entry) {
  const path = entry.fullPath.slice(1);
  if (isClutter(path)) return [];
  if (entry.isFile) return [atPath(await new Promise((...settle) => entry.file(...settle)), path)];
  const reader = entry.createReader();
  const inside = [];
  for (;;) {
    const more = await new Promise((...settle) => reader.readEntries(...settle));
    if (!more.length) return (await Promise.all(inside.map(filesOf))).flat();
    inside.push(...more);
  }
}

const zone = document.querySelector("[data-drop]");

if (zone) {
  const input = zone.querySelector("input");
  const title = zone.querySelector("strong");
  const invitation = title.textContent;
  const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
  const folder = document.querySelector("[data-folder]");
  const take = (files) => {
    const chosen = new DataTransfer();
    for (const file of withoutEnvironments(files)) chosen.items.add(file);
    input.files = chosen.files;
    input.dispatchEvent(new Event("change"));
  };

  if (folder) folder.parentElement.hidden = false;
  folder?.addEventListener("change", () => {
    const files = [...folder.files].map((file) => atPath(file, file.webkitRelativePath));
    take(files.filter((file) => !isClutter(file.name)));
  });
  input.addEventListener("change", () => {
    const names = [...input.files].map((file) => file.name);
    const rest = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
    title.textContent = names.slice(0, MOST_NAMED).join(", ") + rest || invitation;
    zone.classList.toggle("filled", input.files.length > 0);
  });
  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    zone.classList.add("ready");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("ready"));
  document.addEventListener("drop", async (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    zone.classList.remove("ready");
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    const walk = folder && entries.some((entry) => entry.isDirectory);
    take(walk ? (await Promise.all(entries.map(filesOf))).flat() : [...event.dataTransfer.files]);
  });
}
