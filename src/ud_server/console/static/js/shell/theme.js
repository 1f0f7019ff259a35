/** Light or dark: the system's choice, unless the user has made another. */

const THEME = "ud-theme";

const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export const otherTheme = () =>
  (localStorage.getItem(THEME) ?? systemTheme()) === "dark" ? "light" : "dark";

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
}

export function switchTheme() {
  const theme = otherTheme();
  if (theme === systemTheme()) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, theme);
  applyTheme();
}
