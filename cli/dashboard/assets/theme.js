// Runs before the page is drawn, so that it does not flash in the other theme.
const root = document.documentElement;
root.dataset.theme = localStorage.theme ?? "";

addEventListener("click", ({ target }) => {
  if (target.id !== "theme") return;
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = root.dataset.theme = root.dataset.theme ? "" : { dark: "light", light: "dark" }[usual];
});
