// This script runs before the page is drawn, so that the page does not flash in the wrong theme.
const root = document.documentElement;
root.dataset.theme = localStorage.theme ?? "";

addEventListener("click", ({ target }) => {
  if (target.id !== "theme") return;
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = root.dataset.theme = root.dataset.theme ? "" : { dark: "light", light: "dark" }[systemTheme];
});
