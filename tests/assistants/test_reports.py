import threading

import pytest
from sqlalchemy import delete, select

from llm_os.service.conversations import Options
from llm_os.worker.dispatch import Worker
from storage.tables import EventRow
from tests.support.app import until
from tests.support.markets import recorded, redirect_yahoo, replay_sec
from tests.support.person import Person
from tests.support.research import REPORT, script_research
from tests.support.servers import as_json, call, say


def stages(state):
    return [[each.call.name for each in step.calls] for step in state.steps[0].calls[0].child.steps]


def test_deep_research_plans_reads_fills_a_gap_and_ends_in_a_checked_file(owner, model, site, service):
    script_research(model, site)
    state = owner.ask("How big was the quince harvest?", strategy="deep-research")
    assert stages(state) == [["plan"], ["investigate"] * 2, ["gaps"], ["investigate"], ["write"], ["review_report"]]
    assert (state.answer, state.finished.verdict.untraced, len(state.checks)) == (REPORT.format(455), 0, 4)
    assert "545 tonnes: no source holds" in model.sent()
    [file] = state.files()
    added = service.account(owner.user).add_from_workspace(owner.run.conversation_id, file.id)
    assert owner.settled(added.document.id).name == "The quince harvest.md"
    assert f"{site.url}/ministry" in owner.library.content(added.document.id).decode()


def test_sub_questions_are_looked_into_at_the_same_time_and_no_report_is_made_of_nothing(owner, model, site):
    meeting = threading.Barrier(2, timeout=20)
    site.routes["/search"] = lambda _: as_json({"results": [] * meeting.wait()})
    model.script(call("delegate", specialist="research", task="Go", report=True), say("First part?\nSecond part?"))
    for part in ('"content": "First', '"content": "Second'):
        model.script(call("web_search", query=part, when=part), say("Nothing.", when=part))
    model.script(say("I found nothing."))
    assert owner.ask("Research it deeply").files() == []
    assert "found no sources" in model.sent()


def test_a_pipeline_cut_short_goes_on_without_redoing_a_finished_stage(service, model, site):
    person = Person(service.account(service.accounts.owner()))
    script_research(model, site)
    with Worker(service):
        person.ask("How big was the quince harvest?", strategy="deep-research")
    run, visits = person.run, len(site.visits)
    with service.store.database.write() as session:
        cut = session.scalar(select(EventRow.seq).where(EventRow.data.contains('"agent":"write"')))
        session.execute(delete(EventRow).where(EventRow.seq > cut))
        service.store.jobs.add(session, "run", run.id, queue=run.conversation_id)
    model.script(say(REPORT.format(455)))
    with Worker(service):
        assert person.finished(run).answer == REPORT.format(455)
        until(lambda: not service.store.jobs.due())
    assert len(site.visits) == visits
    assert len(person.conversations.workspace(run.conversation_id).files()) == 1


@pytest.mark.slow
def test_an_investment_report_goes_through_its_stages_and_names_what_is_missing(owner, model, site, tmp_path):
    replay_sec(site)
    redirect_yahoo(site.url, tmp_path)
    site.routes["/v1/test/getcrumb"] = 200, {}, b"crumb"
    site.routes["/v8/finance/chart/AAPL"] = recorded("yahoo/chart-AAPL")
    site.routes["/v1/finance/search"] = recorded("yahoo/search-AAPL")
    report = "# Apple\n\nRevenue was $383.3 billion in FY2023, at a gross margin of {}%. The price is $220.00."
    model.script(say("**Company:** AAPL\nPeers: NVDA\nFocus: margins"), say("Margins rise."), say("Competition."))
    model.script(say(report.format(14.1)), say(report.format(44.1)))
    state = owner.ask("Should I look at Apple?", strategy="investment-report")
    assert [step[0] for step in stages(state)] == [
        "scope",
        "get_statements",
        "analyse",
        "risk",
        "write_investment",
        "review_report",
    ]
    assert [check.status for check in state.checks] == ["found", "computed", "found"]
    assert "get_analyst_views\nFailed: " in model.sent(1)
    assert [file.name[-3:] for file in state.files()] == ["png", "csv", ".md"]


def test_a_report_whose_specialist_is_off_says_so(owner):
    state = owner.ask("Apple?", strategy="investment-report", options=Options(switched_off=["finance"]))
    assert "finance specialist is switched off" in state.finished.error
