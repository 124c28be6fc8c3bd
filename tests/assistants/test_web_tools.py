from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest
from ddgs.engines import ENGINES
from ddgs.engines.duckduckgo import Duckduckgo

from assistants.tools.addresses import is_public
from tests.support.pdfs import REPORT
from tests.support.person import results
from tests.support.servers import Site, as_html, as_json, call, say

ARTICLE = "<html><head><meta charset='gbk'><title>果园</title></head><body><article><p>{}</p></article></body></html>"


@pytest.fixture
def use(owner, model):
    def one_call(name, **arguments):
        model.script(call(name, **arguments), say("Done."))
        return results(owner.ask("Please"))[0]

    return one_call


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 :: ::1 fe80::1 fc00::1 "  # noqa: SIM905
    "::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: ::7f00:1".split(),
)
def test_private_addresses_are_known_in_every_form(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:4700::1", "::ffff:93.184.216.34"])
def test_public_addresses_pass(address):
    assert is_public(address)


def test_a_private_host_is_refused_directly_and_after_a_redirect(use, site):
    other = Site()
    site.routes["/go"] = 302, {"location": other.url}, b""
    for url in (other.url, f"http://localhost:{other.port}", f"{site.url}/go"):
        assert "private address" in use("fetch_url", url=url).text
    other.close()
    assert other.visits == []


def test_a_page_and_a_pdf_are_read(use, site):
    site.routes["/page"] = as_html(ARTICLE.format("今年的苹果收成很好，产量比去年多了三成。" * 20), "gbk")
    site.routes["/file"] = 200, {"content-type": "application/octet-stream"}, REPORT
    [page] = use("fetch_url", url=f"{site.url}/page").sources
    assert (page.title, page.text[:9]) == ("果园", "今年的苹果收成很好")
    assert "73 beekeepers" in use("fetch_url", url=f"{site.url}/file").sources[0].text


@pytest.mark.parametrize(
    ("path", "said"), [("/loop", "redirects more"), ("/none", "HTTP 404"), ("/big", "over the limit")]
)
def test_a_fetch_that_goes_wrong_says_why(use, site, path, said):
    site.routes["/loop"] = 302, {"location": "/loop"}, b""
    site.routes["/big"] = 200, {}, [b"x" * 2**20] * 21
    assert said in use("fetch_url", url=site.url + path).text


def test_only_web_addresses_are_fetched(use, tmp_path):
    assert "not a web address" in use("fetch_url", url=tmp_path.as_uri()).text


def test_after_private_text_only_addresses_that_were_given_are_fetched(owner, model, site):
    owner.add("report.pdf", REPORT)
    site.routes["/page"] = 200, {"content-type": "text/plain"}, b"hello"
    model.script(
        call("search_library", query="quince"),
        call("fetch_url", url=f"{site.url}/page?revenue=4210"),
        call("fetch_url", url=f"{site.url}/page"),
        say("Done."),
    )
    _, composed, given = results(owner.ask(f"看看 {site.url}/page的内容，然后比较"))
    assert (composed.failed, given.failed) == (True, False)
    assert [visit.path for visit in site.visits] == ["/page"]


def test_searxng_results_become_sources(use, site):
    rows = [{"title": "北京天气", "url": "https://example.com/bj", "content": "晴 3°C"}, {"url": "javascript:x"}]
    site.routes["/search"] = as_json({"results": rows})
    [source] = use("web_search", query="北京今天天气?").sources
    assert (source.title, source.url, source.text) == ("北京天气", "https://example.com/bj", "晴 3°C")
    assert parse_qs(urlsplit(site.visits[0].path).query) == {"q": ["北京今天天气?"], "format": ["json"]}


@pytest.mark.parametrize("response", [as_json({}, 429), as_json({"results": [], "unresponsive_engines": [["a", "b"]]})])
def test_a_limited_search_is_unavailable_not_empty(use, site, response):
    site.routes["/search"] = response
    assert "unavailable" in use("web_search", query="x").text


class TestThroughDdgs:
    @pytest.fixture
    def settings(self, settings, site, monkeypatch):
        monkeypatch.setitem(ENGINES, "text", dict.fromkeys(["duckduckgo", "wikipedia", "grokipedia"], Duckduckgo))
        monkeypatch.setattr(Duckduckgo, "search_url", f"{site.url}/html")
        return replace(settings, searxng_url=None)

    def test_results_become_sources(self, use, site):
        synthetic = '<div class="result__body"><h2>北京天气</h2><a href="https://example.com/bj">晴 3°C</a></div>'
        site.routes["/html"] = 200, {"content-type": "text/html; charset=utf-8"}, synthetic.encode()
        [source] = use("web_search", query="北京今天天气?").sources
        assert (source.url, source.text) == ("https://example.com/bj", "晴 3°C")
        assert parse_qs(site.visits[0].body.decode())["l"] == ["cn-zh"]

    def test_a_rate_limit_is_not_reported_as_no_results(self, use, site):
        site.routes["/html"] = 202, {}, b""
        assert "unavailable" in use("web_search", query="x").text
