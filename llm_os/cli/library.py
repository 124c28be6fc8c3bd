"""`add`, `docs` and `search`."""

from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from llm_os.cli.invocation import Invocation, invoked
from storage.errors import UserError

if TYPE_CHECKING:
    from knowledge.library import Added, Library


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--no-vectors", is_flag=True, help="Return once keyword search works. A server adds the vectors later.")
@click.option("--password", help="For protected PDFs.")
@invoked
def add(call: Invocation, paths: tuple[str, ...], no_vectors: bool, password: str | None) -> None:
    """Add PDFs to the library."""
    library = call.account.library
    kinds = ("read",) if no_vectors else ("read", "embed")
    mine: set[str] = set()
    failures = []
    with call.working(lambda job: job.kind in kinds and job.subject in mine) as pause:
        outcomes: list[tuple[str, Added | UserError]] = []
        for path in map(Path, paths):
            try:
                added = _add_file(library, path, password)
                mine.add(added.document.id)
                outcomes.append((path.name, added))
            except UserError as error:
                outcomes.append((path.name, error))
        for name, outcome in outcomes:
            warnings: list[str] = []
            report: dict[str, object] = {"name": name, "status": "failed", "pages": 0, "warnings": [], "error": None}
            if isinstance(outcome, UserError):
                report["error"] = str(outcome)
            else:
                # A job with a note was put off, as when the embedder cannot be downloaded.
                while (job := library.jobs().get(outcome.document.id)) and job.kind in kinds and not job.note:
                    pause()
                document = library.document(outcome.document.id)
                warnings = [*document.warnings, *([job.note] if job and job.note else [])]
                report.update(pages=document.pages, warnings=warnings, error=document.error)
                if document.status == "ready":
                    report["status"] = "duplicate" if outcome.duplicate else "ready"
            if report["error"]:
                failures.append(f"{name}: {report['error']}")
            if call.as_json or not report["error"]:
                call.show(report, "\n  ".join([f"{name}: {report['status']}, {report['pages']} pages", *warnings]))
    if failures:
        raise UserError(" ".join(failures))


def _add_file(library: "Library", path: Path, password: str | None) -> "Added":
    from knowledge.library import check_size

    try:
        check_size(path.stat().st_size)
        return library.add(path.name, path.read_bytes(), password)
    except OSError as error:
        raise UserError(f"The file cannot be opened ({error.strerror}); check its path.") from error


@click.group()
def docs() -> None:
    """List, read and remove documents."""


@docs.command("list")
@invoked
def list_documents(call: Invocation) -> None:
    """List the documents, newest first."""
    for document in call.account.library.documents():
        data = {
            "name": document.name,
            "pages": document.pages,
            "status": "failed" if document.error else document.status,
        }
        call.show(data, f"{document.name}\t{document.pages} pages\t{document.error or document.status}")


@docs.command()
@click.argument("name")
@invoked
def text(call: Invocation, name: str) -> None:
    """Print a document's text, page by page."""
    library = call.account.library
    document = library.named(name)
    if document.status != "ready":
        raise UserError(document.error or f"{document.name} is still being read; try again in a moment.")
    for page in library.pages(document.id):
        call.show({"page": page.number, "text": page.text}, f"--- page {page.number}\n{page.text}")


@docs.command()
@click.argument("name")
@invoked
def remove(call: Invocation, name: str) -> None:
    """Remove the document of exactly this name."""
    from storage.tables import Job

    library = call.account.library
    doomed = [document for document in library.documents() if document.name == name]
    if not doomed:
        raise UserError(f'No document is named "{name}"; see `llm-os docs list`.')
    with call.working(lambda job: job.kind == "tidy") as pause:
        for document in doomed:
            library.remove(document.id)
        while call.service.store.jobs.find(Job.kind == "tidy", Job.worker.is_not(None)):
            pause()
    call.show({"name": name, "pages": doomed[0].pages, "status": "removed"}, f"{name}: removed")


@click.command()
@click.argument("query", required=False)
@click.option("-k", "limit", type=click.IntRange(1, 1000), default=5, show_default=True, help="How many pages.")
@click.option("--batch", type=click.File(encoding="utf-8-sig"), help="A file with a query on each line.")
@invoked
def search(call: Invocation, query: str | None, limit: int, batch: TextIO | None) -> None:
    """Search the library. No model is needed."""
    if (query is None) == (batch is None):
        raise click.UsageError("Give either a query or --batch FILE.")
    try:
        queries = [line.strip() for line in batch if line.strip()] if batch else [query or ""]
    except UnicodeDecodeError as error:
        raise UserError("The batch file is not UTF-8 text; save it again as UTF-8.") from error
    for each in queries:
        hits = call.account.library.search(each, limit)
        found = [{"document": hit.document, "page": hit.page, "text": hit.text, "score": hit.score} for hit in hits]
        shown = [f"{hit.document}, page {hit.page}\n{hit.text}\n" for hit in hits] or ["Nothing matches."]
        call.show({"query": each, "hits": found}, "\n".join([f"# {each}"] * bool(batch) + shown))
