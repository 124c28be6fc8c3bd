from urllib.parse import urlsplit

import pytest
import requests
import yfinance
from yfinance.data import YfData

from tests.support.app import shared_data
from tests.support.person import results
from tests.support.servers import as_json, call, say

CHART = "/v8/finance/chart/AAPL"


@pytest.fixture
def use(owner, model, site, tmp_path_factory):
    """The real yfinance, with every request sent to the loopback site."""

    class ToLoopback(requests.Session):
        def request(self, method, url, **options):
            return super().request(method, site.url + urlsplit(url).path, **options)

    yfinance.set_tz_cache_location(str(tmp_path_factory.mktemp("yfinance")))
    YfData(session=ToLoopback()).cache_get.cache_clear()
    site.routes["/v1/test/getcrumb"] = 200, {}, b"crumb"

    def one_call(name, **arguments):
        model.script(call("delegate", specialist="finance", task="Look"), call(name, **arguments), say("a"), say("b"))
        return results(owner.ask("Please"))[1]

    return one_call


def test_a_quote_carries_its_currency_and_time(use, site):
    site.routes[CHART] = 200, {}, shared_data("finance/yahoo/chart-AAPL.json").read_bytes()
    [source] = use("get_quote", ticker="AAPL").sources
    assert source.title == "Apple Inc. (AAPL) quote"
    assert source.text.startswith("Price: 220.003 USD, as of 2025-03-24 09:51 EDT")


def test_history_gives_closes_and_says_how_they_are_adjusted(use, site):
    site.routes[CHART] = 200, {}, shared_data("finance/yahoo/chart-AAPL-2020-08-31-to-2020-11-07.json").read_bytes()
    [source] = use("get_price_history", ticker="AAPL", start="2020-08-31", end="2020-11-06").sources
    assert "2020-08-31 | 129.04 |" in source.text
    assert "Highest close: 134.18 on 2020-09-01" in source.text
    assert "adjusted for splits" in source.text


@pytest.mark.parametrize(
    ("response", "said"),
    [
        ((429, {}, b"Too Many Requests"), "limiting requests"),
        (
            as_json({"chart": {"result": None, "error": {"description": "No data found"}}}, 404),
            "has no prices for AAPL",
        ),
    ],
)
def test_no_price_is_said_to_be_no_price(use, site, response, said):
    site.routes[CHART] = response
    result = use("get_quote", ticker="AAPL")
    assert (said in result.text, result.sources) == (True, [])
