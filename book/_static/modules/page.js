import { downloadNotebook } from "./notebook.js";

// An install command needs the site's full address.
for (const part of document.querySelectorAll(".install .address")) {
  part.textContent = new URL(part.textContent, location.href);
}

// So do the links inside a notebook, whether our link or the theme's button downloads it.
for (const link of document.querySelectorAll("a[href*='_sources/'][href$='.ipynb']")) {
  for (const kind of ["click", "auxclick"]) {
    link.addEventListener(kind, (event) => {
      if (event.button > 1) return;
      event.preventDefault();
      downloadNotebook(link.href);
    });
  }
}

// On a phone, a page's contents cover it: close them once the reader has chosen.
document.addEventListener("click", ({ target }) => {
  if (target.closest("a[href]")) target.closest("dialog[open]")?.close();
});

// Mark the words of the search that led here.
if (new URLSearchParams(location.search).has("mark")) {
  import("./search/marks.js").then(({ markSection }) => markSection());
}
