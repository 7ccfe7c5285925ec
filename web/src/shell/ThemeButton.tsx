import { Moon, Sun } from "lucide-react";
import { useState } from "react";

const KEY = "upriver.theme";

// Until a theme is chosen, the style sheet follows the system's.
const chosen = localStorage.getItem(KEY);
if (chosen) document.documentElement.dataset.theme = chosen;

function isDark(): boolean {
  const theme = document.documentElement.dataset.theme;
  return theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
}

export function ThemeButton() {
  const [dark, setDark] = useState(isDark);

  function toggle() {
    const theme = isDark() ? "light" : "dark";
    localStorage.setItem(KEY, theme);
    document.documentElement.dataset.theme = theme;
    setDark(theme === "dark");
  }

  return (
    <button type="button" className="icon" aria-label="Switch between light and dark" onClick={toggle}>
      {dark ? <Sun /> : <Moon />}
    </button>
  );
}
