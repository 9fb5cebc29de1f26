/**
 * A notebook that is downloaded alone links to the site's pages. The build writes those links as
 * they would stand on the chapter's page, and only the browser can make them absolute.
 */

const PAGE_LINK = /(?<=\]\()[\w./-]+\.html(?:#[^)]*)?(?=\))/g;

function withFullAddresses(notebook) {
  const inFull = (line) => line.replace(PAGE_LINK, (link) => new URL(link, location.href));
  for (const cell of notebook.cells) {
    if (cell.cell_type === "markdown") cell.source = cell.source.map(inFull);
  }
  return notebook;
}

export async function downloadNotebook(address) {
  const link = document.createElement("a");
  link.download = new URL(address).pathname.split("/").pop();
  try {
    const notebook = withFullAddresses(await (await fetch(address)).json());
    const file = new Blob([JSON.stringify(notebook)], { type: "application/x-ipynb+json" });
    link.href = URL.createObjectURL(file);
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch {
    link.href = address; // the browser then shows why the download fails
  }
  link.click();
}
