// The buttons are made here, so that without scripts the table has none that do nothing.
const body = document.querySelector("#overview tbody");
const headers = [...document.querySelectorAll("#overview thead th")];
const inputOrder = [...body.rows];
const names = new Intl.Collator(undefined, { numeric: true });

function sortBy(header) {
  const reverse = { ascending: "descending", descending: "ascending" };
  const order = reverse[header.getAttribute("aria-sort")] ?? header.dataset.first ?? "ascending";
  const sign = order === "ascending" ? 1 : -1;
  const rows = [...inputOrder].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[header.cellIndex]);
    const [x, y] = [a.dataset.key, b.dataset.key];
    if (x === undefined) return sign * names.compare(a.textContent, b.textContent);
    // A missing figure goes last in both directions.
    if (x === "" || y === "") return (x === "") - (y === "");
    return sign * (x - y);
  });
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);
  body.replaceChildren(...rows);
}

for (const header of headers) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}
