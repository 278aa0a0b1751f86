// What every page does.

import "./drafts.js";
import "./forms.js";
import "./refresh.js";

const YEAR_SECONDS = 365 * 24 * 3600;
const root = document.documentElement;

document.querySelector("[data-switch-theme]").addEventListener("click", () => {
  const systemDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const dark = root.dataset.theme === "auto" ? systemDark : root.dataset.theme === "dark";
  root.dataset.theme = dark ? "light" : "dark";
  document.cookie = `arena_theme=${root.dataset.theme}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
});

// On a phone these rows scroll sideways, and the current link may lie off the screen.
for (const link of document.querySelectorAll(":is(.masthead nav, .chips) [aria-current]")) {
  const row = link.parentElement;
  row.scrollLeft = link.getBoundingClientRect().left - (row.clientWidth - link.offsetWidth) / 2;
}
