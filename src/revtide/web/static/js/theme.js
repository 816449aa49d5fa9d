// Not a module: it must run before the first paint, or a saved theme would flash.
{
  const KEY = "revtide.v1.theme";
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  const stored = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null; // The browser keeps nothing.
    }
  };
  let chosen = stored((storage) => storage.getItem(KEY));
  const apply = () => {
    document.documentElement.dataset.theme = chosen ?? systemTheme();
    dispatchEvent(new Event("themechange"));
  };
  apply();
  system.addEventListener("change", apply);
  addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    chosen = other === systemTheme() ? null : other;
    stored((storage) => (chosen ? storage.setItem(KEY, chosen) : storage.removeItem(KEY)));
    apply();
  });
}
