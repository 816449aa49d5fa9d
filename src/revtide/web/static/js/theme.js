// Not a module: it must run before the first paint, or a saved theme would flash.
{
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  const apply = () => {
    root.dataset.theme = localStorage.getItem("revtide.v1.theme") ?? systemTheme();
    dispatchEvent(new Event("themechange"));
  };
  apply();
  system.addEventListener("change", apply);
  addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const other = root.dataset.theme === "dark" ? "light" : "dark";
    if (other === systemTheme()) localStorage.removeItem("revtide.v1.theme");
    else localStorage.setItem("revtide.v1.theme", other);
    apply();
  });
}
