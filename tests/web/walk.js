// Runs in the page. Gives every figure that a view shows, with what the list that it leads to shows.
async (addresses) => {
  const main = document.querySelector("main");
  const all = (selector, within = main) => [...within.querySelectorAll(selector)];

  async function visit(address) {
    history.replaceState(null, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
    while (main.ariaBusy) await new Promise((resolve) => setTimeout(resolve, 2));
  }

  function labelOf(part) {
    const cell = part.closest("td");
    if (cell) return cell.closest("table").rows[0].cells[cell.cellIndex].textContent;
    return part.closest(".tile, .facts div, .alert-head, .card").querySelector("dt, h3").textContent;
  }

  // The cells of a table of pull requests describe one each, which its title leads to.
  const written = () =>
    all(".figure, .note a, td.number, .amount, .facts dd, .tally .count")
      .filter((part) => !part.closest("table:has(.faces)"))
      .map((part) => {
        const link = part.closest("a") ?? part.querySelector("a");
        return { label: labelOf(part), shown: (link ?? part).textContent, href: link?.search };
      });

  // Each bar and point is clicked where it is drawn, and the address is caught on its way to the history.
  function drawn() {
    const found = [];
    for (const chart of all(".chart canvas").map(Chart.getChart)) {
      chart.data.datasets.forEach(({ label, data }, series) => {
        chart.getDatasetMeta(series).data.forEach((mark, index) => {
          if (!data[index]) return;
          const { x, y } = mark.getCenterPoint();
          history.pushState = (_, __, href) => {
            found.push({ label, shown: data[index], href });
          };
          chart.options.onClick({ native: {}, x: x - (mark.width ?? 0) * 0.45, y }, [{ index }], chart);
          delete history.pushState;
        });
      });
    }
    return found;
  }

  async function listAt(href) {
    await visit(href);
    const list = { title: main.querySelector("h1").textContent, rows: 0, amounts: [] };
    for (;;) {
      list.rows += all("tbody tr, .lines li").length;
      list.amounts.push(...all("td.sorted").map((cell) => cell.textContent));
      const next = main.querySelector(".pager a[href]:last-child");
      if (!next) return list;
      await visit(next.search);
    }
  }

  const [figures, lists] = [[], {}];
  for (const address of addresses) {
    await visit(address);
    figures.push(...[...written(), ...drawn()].map((figure) => ({ ...figure, address })));
  }
  for (const { href } of figures) if (href) lists[href] ??= await listAt(href);
  return figures.map((figure) => ({ ...figure, list: lists[figure.href] ?? null }));
};
