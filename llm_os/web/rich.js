// Shows HTML that the server built, and reports a click on a citation.
export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".rich");
  if (root.shown !== data) {
    root.innerHTML = root.shown = data;
    const image = root.querySelector("img");
    image?.decode().then(() => root.querySelector("mark")?.scrollIntoView({ block: "center" }));
  }
  root.onclick = (event) => {
    const citation = event.target.closest("[data-source]");
    if (citation) setTriggerValue("cited", Number(citation.dataset.source));
  };
}
