// Shows HTML that the server built, and reports a click on a citation.
export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".rich");
  if (root.shown !== data) {
    root.innerHTML = root.shown = data;
    Promise.resolve(root.querySelector("img")?.decode()).then(() => showMark(root));
  }
  root.onclick = (event) => {
    const citation = event.target.closest("[data-source]");
    if (event.target.closest(".page")?.classList.toggle("zoomed")) showMark(root);
    if (citation) setTriggerValue("cited", Number(citation.dataset.source));
  };
}

function showMark(root) {
  const mark = root.querySelector("mark");
  const place = mark?.getBoundingClientRect();
  if (place && (place.top < 0 || place.top > innerHeight * 0.6)) mark.scrollIntoView({ block: "center" });
}
