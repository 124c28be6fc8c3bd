"""`eval`."""

from pathlib import Path

import click

from llm_os.cli.invocation import Invocation, invoked


@click.group("eval")
def evaluate() -> None:
    """Measure LLM OS on your own questions."""


@evaluate.command()
@click.argument("questions", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-k", type=click.IntRange(1, 1000), default=5, show_default=True, help="How many pages count as found.")
@click.option("--no-glossary", is_flag=True, help="Search without glossaries.")
@click.option("--misses", is_flag=True, help="Also list the questions whose pages were not all found.")
@invoked
def retrieval(call: Invocation, questions: Path, k: int, no_glossary: bool, misses: bool) -> None:
    """Measure how often search finds the right pages in your library.

    Each line of QUESTIONS is like {"question": "…", "evidence": [{"document": "a.pdf", "page": 3}], "type": "…"}.
    """
    from llm_os.evaluation.retrieval import by_type, read_cases, run_cases

    library = call.account.library
    cases = read_cases(questions.read_bytes())
    outcomes = run_cases(library, cases, k, glossary=not no_glossary)
    if unfinished := library.work(library.documents()):
        click.echo(f"{len(unfinished)} documents lack vectors or OCR; `llm-os add` them again to finish.", err=True)
    for name, found in by_type(outcomes, k).items():
        figures = f"recall@{k} {found['recall']:.3f}  any@{k} {found['any']:.3f}  first {found['first']:.3f}"
        call.show(
            {"type": name, "k": k, **found},
            f"{name:20} n={found['questions']:<5} {figures}  nDCG@10 {found['ndcg10']:.3f}",
        )
    for outcome in outcomes if misses else ():
        if not all(rank and rank <= k for rank in outcome.ranks):
            question = outcome.case.question
            call.show({"question": question, "ranks": outcome.ranks}, f"missed {outcome.ranks}: {question}")


@evaluate.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--seed", type=int, default=0, show_default=True, help="Chooses the faults and the wordings.")
@click.option("--misses", is_flag=True, help="Also list the sentences that were judged wrongly, and flagged answers.")
@invoked
def checks(call: Invocation, files: tuple[Path, ...], seed: int, misses: bool) -> None:
    """Measure how well the checker tells right figures from wrong ones.

    Each of FILES is a TAT-QA file (.json), a Chinese financial report, or FinanceBench's graded answers (.jsonl) with
    its questions.jsonl beside them.
    """
    from llm_os.evaluation.checks import measures, trials
    from llm_os.service.described import as_json

    for path in files:
        tried = trials(path, seed)
        for name, count, total in measures(tried):
            data = {"file": path.name, "measure": name, "count": count, "of": total, "share": count / total}
            call.show(data, f"{path.name}  {name:42}{count / total:7.1%}  ({count} of {total})")
        for trial in (each for each in tried if misses and each.notable):
            flags = [check.text for check in trial.checks if not check.traced]
            data = {"kind": trial.kind, "answer": trial.answer, "checks": list(map(as_json, trial.checks))}
            call.show(
                data, f"{trial.kind}: {' '.join(trial.answer.split())[:160]}  Flagged: {'; '.join(flags) or 'nothing'}"
            )
