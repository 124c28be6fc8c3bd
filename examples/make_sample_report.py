"""Writes the sample report that the app offers. The company and every figure in it are made up.

Run it from the checkout, with the `dev` extra installed: python examples/make_sample_report.py
"""

from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Spacer, Table

from llm_os.service.core import SAMPLE

INK = colors.HexColor("#14525c")
STYLES = getSampleStyleSheet()
STYLES["BodyText"].fontSize, STYLES["BodyText"].leading, STYLES["BodyText"].spaceAfter = 11, 16, 8
for heading in ("Title", "Heading1", "Heading2"):
    STYLES[heading].textColor = INK


def text(words, style="BodyText"):
    return Paragraph(words, STYLES[style])


def table(*rows):
    style = [
        ("FONT", (0, 0), (-1, -1), "Helvetica", 10.5),
        ("FONT", (0, 0), (-1, 0), "Helvetica-Bold", 10.5),
        ("FONT", (0, -1), (-1, -1), "Helvetica-Bold", 10.5),
        ("ALIGN", (1, 0), (-1, -1), "RIGHT"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.8, INK),
        ("LINEABOVE", (0, -1), (-1, -1), 0.4, INK),
    ]
    return Table([row.split("|") for row in rows], colWidths=[260, 90, 90], style=style, spaceAfter=18)


STORY = [
    Spacer(1, 120),
    text("Sample Ferries Ltd", "Title"),
    text("Annual Report 2025", "Title"),
    Spacer(1, 30),
    text("This is a sample for trying LLM OS. The company is fictional and all figures are synthetic."),
    text("The year in brief", "Heading2"),
    text(
        "Sample Ferries runs 14 vessels on six island routes. In 2025 it carried 3.42 million passengers, up from "
        "3.15 million in 2024. Two battery-electric ferries entered service in May and cut fleet diesel use by 18%."
    ),
    text("The board proposes a dividend of $0.42 per share, against $0.35 for 2024."),
    PageBreak(),
    text("Income statement", "Heading1"),
    table(
        "(In millions of US dollars)|2025|2024",
        "Passenger revenue|128.4|115.2",
        "Freight revenue|46.9|44.1",
        "Onboard sales|11.2|9.7",
        "Total revenue|186.5|169.0",
        "Crew and staff costs|(61.3)|(57.8)",
        "Fuel and electricity|(29.6)|(33.4)",
        "Port fees and maintenance|(38.2)|(35.5)",
        "Depreciation|(24.7)|(20.9)",
        "Operating profit|32.7|21.4",
        "Interest expense|(6.1)|(4.2)",
        "Income tax|(5.6)|(3.6)",
        "Net profit|21.0|13.6",
    ),
    text("Revenue rose on more summer sailings and a fare increase of 2.5% in April."),
    PageBreak(),
    text("Balance sheet", "Heading1"),
    table(
        "(In millions of US dollars, at 31 December)|2025|2024",
        "Vessels and terminals|342.8|298.5",
        "Cash|27.3|31.9",
        "Receivables and inventory|15.4|14.2",
        "Total assets|385.5|344.6",
        "Borrowings|148.0|122.0",
        "Other liabilities|36.9|36.0",
        "Shareholders' equity|200.6|186.6",
        "Total liabilities and equity|385.5|344.6",
    ),
    text("Capital expenditure was $69.0 million, most of it for the two new ferries and their charging berths."),
    PageBreak(),
    text("Risks and outlook", "Heading1"),
    text("Main risks", "Heading2"),
    text("Weather. Storms cancelled 312 sailings in 2025, which cost about $2.8 million in fares."),
    text("Fuel prices. A rise of 10% in the price of diesel would lower operating profit by $2.3 million."),
    text("Concessions. The licence for the busiest route, which earns 31% of revenue, is put to tender in 2028."),
    text("Outlook for 2026", "Heading2"),
    text("We expect revenue of $195 million to $202 million. A third electric ferry is due in October 2026."),
]

SimpleDocTemplate(str(SAMPLE), pagesize=A4, title="Sample Ferries Annual Report 2025", invariant=True).build(STORY)
