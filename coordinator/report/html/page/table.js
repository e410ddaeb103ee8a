// Tables that sort on a click and follow the filter.
//
// A column is {name, value(row), show(value, row), number, class}: `value` sorts, and `show` gives
// the cell's text or node. A column without any value is left out.

const collator = new Intl.Collator("en", { numeric: true });

function sortRows(entries, column, ascending) {
  const keyed = entries.map((entry) => ({ node: entry.node, key: column.value(entry.row) }));
  const compare = column.number ? (a, b) => a - b : collator.compare;
  return keyed.sort((a, b) => {
    if (a.key == null || b.key == null) return (a.key == null) - (b.key == null);
    return ascending ? compare(a.key, b.key) : compare(b.key, a.key);
  });
}

function cellClass(column) {
  return words(column.number && column.class !== "bars" && "number", column.class) || null;
}

function tableCell(column, row) {
  const value = column.value(row);
  const show = column.show ?? (column.number ? plain : String);
  return html("td", { class: cellClass(column) }, value == null ? null : show(value, row));
}

// Without `textOf`, which gives the words that a row is found by, the filter leaves the rows alone.
function table(allColumns, rows, textOf) {
  const columns = allColumns.filter((column) => rows.some((row) => column.value(row) != null));
  const entries = rows.map((row) => {
    const node = html("tr", {}, columns.map((column) => tableCell(column, row)));
    return { row, node: textOf ? filterable(node, textOf(row)) : node };
  });
  const body = html("tbody", {}, entries.map((entry) => entry.node));
  const heads = columns.map((column) => {
    const head = html("th", { class: cellClass(column), scope: "col" }, html("button", {}, column.name));
    head.addEventListener("click", () => {
      const before = head.getAttribute("aria-sort");
      const ascending = before ? before === "descending" : !column.number;
      for (const other of heads) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      for (const { node } of sortRows(entries, column, ascending)) body.append(node);
    });
    return head;
  });
  return html("table", {}, html("thead", {}, html("tr", {}, heads)), body);
}

// A column of one of the rows' own keys.
function field(name, key, more = {}) {
  return { name, value: (row) => row[key], ...more };
}

function numberField(name, key, show = plain, more = {}) {
  return field(name, key, { number: true, show, ...more });
}

function bar(fraction, colour, label) {
  return html("div", { class: "bar" },
    html("i", { style: `width: ${(62 * fraction).toFixed(1)}%; background: ${colour}` }), label);
}
