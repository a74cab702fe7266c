// Runs before the first paint. Uses Home Assistant's theme under ingress, else the system's.
{
  const darkModeQuery = matchMedia("(prefers-color-scheme: dark)");
  const homeAssistant = window.frameElement && parent.document.querySelector("home-assistant");
  const applyTheme = () => {
    const isDark = homeAssistant?.hass?.themes?.darkMode ?? darkModeQuery.matches;
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
  };
  darkModeQuery.addEventListener("change", () => setTimeout(applyTheme));
  applyTheme();
}
