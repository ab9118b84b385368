import { signal } from "./signal";

const system = matchMedia("(prefers-color-scheme: dark)");
export const isDark = signal(system.matches);
let chosen: string | null | undefined;

/** "light" or "dark"; anything else follows the system. */
export function setTheme(theme: typeof chosen) {
  chosen = theme;
  const dark = theme === "dark" || (theme !== "light" && system.matches);
  document.documentElement.style.colorScheme = dark ? "dark" : "light";
  isDark.set(dark);
}

system.addEventListener("change", () => setTheme(chosen));
