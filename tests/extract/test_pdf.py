import json

import pytest
from pdf_oxide import PdfDocument

from searchwell.errors import Unreadable
from tests.extract.files import pdf
from tests.support.web import Response


async def test_a_pdf_has_page_markers_and_a_page_count(agent, site):
    site["/"] = Response(pdf("Gears turn.", "Shafts carry."), type="application/pdf")
    assert await agent.call("searxng_read_url", url=site.url) == (
        "--- [PDF page 1 of 2] ---\n\nGears turn.\n\n--- [PDF page 2 of 2] ---\n\nShafts carry."
    )
    assert json.loads(await agent.call("searxng_url_metadata", url=site.url))["page_count"] == 2


async def test_columns_are_read_one_after_the_other(extract):
    lines = [
        (x, 700 - 12 * row, f"the {side} column goes on with its line number {row} here")
        for row in range(30)
        for x, side in ((50, "left"), (330, "right"))
    ]
    text = (await extract(pdf(lines))).text
    assert text.rindex("left") < text.index("right")


@pytest.mark.parametrize(
    ("opening", "header"),
    [(("Cast", "12.5", "40"), "Pump"), (("Area", "2024", "2025"), "Area")],
)
async def test_a_table_that_runs_on_keeps_its_header(extract, opening, header):
    def page(first):
        rows = [first, *((f"P-{n}", f"{n}.5", f"{n}0") for n in range(1, 9))]
        return [
            (72 + 150 * column, 700 - 16 * number, cell)
            for number, row in enumerate(rows)
            for column, cell in enumerate(row)
        ]

    text = (await extract(pdf(page(("Pump", "Lift", "Price")), page(opening)))).text
    assert f"page 2 of 2] ---\n\n| {header} |" in text
    assert f"| {' | '.join(opening)} |" in text


async def test_chinese_in_a_font_that_is_not_embedded_is_kept(extract):
    english = [(72, 700 - 12 * row, f"A long line of English, number {row}.") for row in range(20)]
    assert "年度报告" in (await extract(pdf([*english, (72, 300, "年度报告")]))).text


async def test_pages_without_text_are_named(extract):
    (note,) = (await extract(pdf("Gears.", [], "Shafts."))).notes
    assert note == "no text: page 2"


async def test_a_scan_under_a_running_header_is_named(extract):
    document = await extract(pdf([(72, 750, "Annual report")], scanned=True))
    assert "mostly pictures, which are not read: page 1" in document.notes[0]


async def test_every_page_of_a_long_pdf_is_read(extract):
    document = await extract(pdf(*(f"Gear {number}." for number in range(1, 1102))))
    assert document.text.endswith("--- [PDF page 1101 of 1101] ---\n\nGear 1101.")


async def test_a_cut_pdf_says_so_and_keeps_its_page_count(connect, site):
    site["/"] = Response(pdf(*["Gears turn."] * 60), type="application/pdf")
    async with connect(MAX_EXTRACTED_CHARS=100) as agent:
        reply = await agent.call("fetch_url", url=site.url)
    assert "page 1 of 60" in reply and "MAX_EXTRACTED_CHARS" in reply


async def test_a_password_is_named_as_the_cause(extract):
    locked = PdfDocument.from_bytes(pdf("Gears.")).to_bytes_encrypted("user", "owner")
    with pytest.raises(Unreadable, match="password-protected"):
        await extract(locked)


async def test_half_a_pdf_is_called_damaged(extract):
    with pytest.raises(Unreadable, match="damaged"):
        await extract(pdf("Gears.")[:60])
