"""Quotes and price history from Yahoo Finance, through yfinance."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Literal
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pydantic import Field

from assistants.evidence.sources import Source
from assistants.kernel.events import Result
from assistants.kernel.tools import ToolError, tool

Ticker = Annotated[
    str, Field(pattern=r"^[\w.^=&-]{1,20}$", description="Yahoo's symbol: AAPL, 0700.HK, 600519.SS, EURUSD=X, ^GSPC.")
]

_MAX_ROWS = 60
_QUOTE_FIELDS = {
    "regularMarketDayLow": "Day's low",
    "regularMarketDayHigh": "Day's high",
    "fiftyTwoWeekLow": "52-week low",
    "fiftyTwoWeekHigh": "52-week high",
    "regularMarketVolume": "Volume",
}


@tool
def get_quote(ticker: Ticker) -> Result:
    """The latest price of a stock, fund, index or currency pair, with its time and ranges."""
    _, facts = _history(ticker, period="5d")
    when = facts["regularMarketTime"]
    if isinstance(when, int):
        when = datetime.fromtimestamp(when, UTC)
    when = when.astimezone(ZoneInfo(facts["exchangeTimezoneName"]))
    lines = [f"Price: {facts['regularMarketPrice']} {facts['currency']}, as of {when:%Y-%m-%d %H:%M %Z}"]
    lines += [f"{label}: {facts[name]}" for name, label in _QUOTE_FIELDS.items() if facts.get(name) is not None]
    return _result(facts, "quote", lines)


@tool
def get_price_history(
    ticker: Ticker,
    period: Literal["5d", "1mo", "3mo", "6mo", "ytd", "1y", "2y", "5y", "10y", "max"] = "1y",
    start: Annotated[date | None, Field(description="First day, in place of a period.")] = None,
    end: Annotated[date | None, Field(description="Last day, included.")] = None,
) -> Result:
    """Daily closing prices over a period or between two dates. Long ranges are thinned to 60 rows."""
    until = {"end": (end + timedelta(days=1)).isoformat()} if end else {}
    table, facts = _history(ticker, **({"start": start.isoformat()} if start else {"period": period}), **until)
    table = table.dropna(subset=["Close"])
    if table.empty:
        raise ToolError(f"Yahoo Finance has no prices for {ticker} on these dates; try other dates.")
    closes, places = table["Close"], max(2, facts.get("priceHint") or 2)
    count = min(len(table), _MAX_ROWS)
    rows = table.iloc[[round(i * (len(table) - 1) / max(count - 1, 1)) for i in range(count)]]
    lines = [
        f"In {facts['currency']}; {count} of {len(table)} trading days. "
        "Close is adjusted for splits, and adjusted close for dividends too.",
        f"Lowest close: {closes.min():.{places}f} on {closes.idxmin():%Y-%m-%d}",
        f"Highest close: {closes.max():.{places}f} on {closes.idxmax():%Y-%m-%d}",
        "Date | Close | Adjusted close",
        *(
            f"{day:%Y-%m-%d} | {row['Close']:.{places}f} | {row['Adj Close']:.{places}f}"
            for day, row in rows.iterrows()
        ),
    ]
    return _result(facts, "price history", lines)


def _history(ticker: str, **when: str) -> tuple[Any, Mapping[str, Any]]:
    """The price table, and Yahoo's facts about the instrument."""
    import yfinance
    from yfinance import exceptions

    yfinance.config.debug.hide_exceptions = False  # or every failure would look like an empty table
    unknown = f"Yahoo Finance has no prices for {ticker}; check the symbol and the dates."
    try:
        instrument = yfinance.Ticker(ticker)
        return instrument.history(auto_adjust=False, **when), instrument.get_history_metadata()
    except exceptions.YFRateLimitError as error:
        raise ToolError("Yahoo Finance is limiting requests, so there is no price; try again later.") from error
    except exceptions.YFTickerMissingError as error:
        raise ToolError(unknown) from error
    except (OSError, ValueError, exceptions.YFException) as error:
        if getattr(getattr(error, "response", None), "status_code", None) == 404:
            raise ToolError(unknown) from error
        raise ToolError("Yahoo Finance cannot be reached, so there is no price; check the network.") from error


def _result(facts: Mapping[str, Any], what: str, lines: list[str]) -> Result:
    symbol = facts["symbol"]
    name = facts.get("longName") or facts.get("shortName") or symbol
    url = f"https://finance.yahoo.com/quote/{quote(symbol)}"
    return Result(sources=[Source(kind="market", title=f"{name} ({symbol}) {what}", text="\n".join(lines), url=url)])
