"""read_document and view_image, on files that are built here."""

import base64
import io
import random
import re
import zipfile
from datetime import date, datetime, timedelta

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from farhand_server.tools import belt, documents
from farhand_server.tools.readers import child, document, picture
from farhand_server.tools.readers.pieces import Unreadable

pytestmark = pytest.mark.anyio


def saved(save, *arguments, **options):
    save(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def read(data, offset=1, sheet="", layout=False):
    return document.read(data, offset, sheet, layout)["text"]


def pdf(*pages, password=None):
    """Each page is a list of (x, y, text)."""

    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for texts in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = named(Font=named(F=font))
        stream = ContentStream(None, None)
        stream.set_data(
            "".join(f"BT /F 10 Tf {x} {y} Td ({t}) Tj ET\n" for x, y, t in texts).encode()
        )
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


def repacked(data, member, change):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return packed.getvalue()


def test_a_pdf_comes_by_the_page_and_says_why_it_has_no_text():
    long = pdf(*([(50, 700, f"page {n} " + "word " * 2000)] for n in (1, 2, 3)))
    assert read(long).endswith("Go on with offset=3.]") and "page 3" not in read(long)
    assert read(long, 3).startswith("[Page 3 of 3]\npage 3 word")
    with pytest.raises(Unreadable, match="ends at page 3"):
        read(long, 4)
    table = pdf([(50, 700, "Item"), (200, 700, "Cost"), (200, 688, "12")])
    _, head, row = read(table, layout=True).splitlines()
    assert head.startswith("Item") and abs(head.index("Cost") - row.index("12")) <= 1
    assert "open" in read(pdf([(50, 700, "open")], password=""))
    with pytest.raises(Unreadable, match="is encrypted"):
        read(pdf([(50, 700, "closed")], password="secret"))
    assert "probably a scan" in read(saved(Image.new("RGB", (9, 9)).save, "PDF"))


def test_a_docx_keeps_its_order_tables_and_tracked_insertions():
    made = docx.Document()
    made.add_heading("Terms", 2)
    paragraph = made.add_paragraph("Pay in ")
    for kind, text in (("del", "<w:delText>60</w:delText>"), ("ins", "<w:t>30</w:t>")):
        paragraph._p.append(parse_xml(f"<w:{kind} {nsdecls('w')}><w:r>{text}</w:r></w:{kind}>"))
    made.add_comment(paragraph.runs, "Too soon")
    made.add_paragraph("")
    table = made.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Both"
    table.cell(1, 2).text = "a|b\nc"
    made.add_paragraph("One", "List Bullet")
    made.sections[0].header.paragraphs[0].text = "Draft"
    assert read(saved(made.save)) == (
        "## Terms\n\nPay in [comment 0]30\n\n| Both |  |  |\n| --- | --- | --- |\n"
        "|  |  | a\\|b<br>c |\n- One\n\n[comment 0]: Too soon\n\n[header]: Draft"
    )
    for number in range(30):
        made.add_paragraph(f"number {number} " + "word " * 200)
    first = read(data := saved(made.save))
    rest = read(data, int(re.search(r"offset=(\d+)", first)[1]))
    assert re.findall(r"number (\d+)", first + rest) == [str(n) for n in range(30)]


def test_a_docx_has_the_numbers_and_marks_that_word_shows():
    made = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for level, (form, text) in enumerate([("upperRoman", "%1."), ("lowerLetter", "%1(%2)")])
    )
    scheme = '<w:abstractNumId w:val="90"/>'
    anew = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride>'
    made.part.numbering_part.element.extend(
        parse_xml(
            f'<w:all {nsdecls("w")}><w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>'
            f'<w:num w:numId="91">{scheme}</w:num><w:num w:numId="92">{scheme}{anew}</w:num>'
            "</w:all>"
        )
    )
    for list_id, level in ((91, 0), (91, 1), (91, 1), (91, 0), (91, 1), (92, 0), (92, 0)):
        rule = made.add_paragraph("x")._p.get_or_add_pPr().get_or_add_numPr()
        rule.get_or_add_numId().val, rule.get_or_add_ilvl().val = list_id, level
    last = made.add_paragraph("10", "List Number")
    last.add_run("6").font.superscript = last.add_run("void").font.strike = True

    def with_macros(xml):
        plain = b"openxmlformats-officedocument.wordprocessingml.document.main"
        return xml.replace(plain, b"ms-word.document.macroEnabled.main")

    assert read(repacked(saved(made.save), "[Content_Types].xml", with_macros)).splitlines() == [
        *("I. x", "  I(a) x", "  I(b) x", "II. x", "  II(a) x", "IX. x", "X. x"),
        "1. 10<sup>6</sup>~~void~~",
    ]


def test_a_workbook_shows_values_where_they_stand():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet["B2"] = "Title_x000D_\n"
    sheet.append([])
    sheet.append([date(2024, 2, 29), datetime(2024, 3, 1, 9, 30), timedelta(hours=26), True])
    sheet.append([0.1 + 0.2, 0.15, 501, "=1+1", "=A4*2"])
    sheet["B5"].number_format, sheet["C5"].number_format = "0%", "00000"
    sheet["XFD900"] = "far"
    rows = book.create_sheet("Long Ä")
    rows.sheet_state = "hidden"
    for number in range(300):
        rows.append([f"number {number}", "word " * 20])

    def as_others_save_it(xml):
        xml = re.sub(rb"<f>1\+1</f><v\s*(/>|></v>)", b"<f>1+1</f><v>2</v>", xml)
        return re.sub(rb'<dimension ref="[^"]*"', b'<dimension ref="A1"', xml)

    data = repacked(saved(book.save), "xl/worksheets/sheet1.xml", as_others_save_it)
    first = read(data)
    assert first.splitlines()[:10] == [
        '[Sheets: "Sheet", "Long Ä" (hidden)]',
        "",
        "## Sheet",
        "",
        "| Row | A | B | C | D | E | XFD |",
        "| --- | --- | --- | --- | --- | --- | --- |",
        "| 2 |  | Title |  |  |  |  |",
        "| 4 | 2024-02-29 | 2024-03-01 09:30:00 | 26:00:00 | TRUE |  |  |",
        "| 5 | 0.3 | 15% | 00501 | 2 | =A4*2 [not calculated] |  |",
        "| 900 |  |  |  |  |  | far |",
    ]
    rest = read(data, int(re.search(r'sheet="Long Ä", offset=(\d+)', first)[1]), "long ä")
    assert re.findall(r"number (\d+)", first + rest) == [str(n) for n in range(300)]
    with pytest.raises(Unreadable, match='no sheet "Nope", only "Sheet"'):
        read(data, sheet="Nope")


async def test_bad_files_cost_one_clear_error(call, workspace, monkeypatch):
    word = saved(docx.Document().save)
    bomb = bytearray(word)
    entry = bomb.rindex(b"PK\1\2")
    bomb[entry + 24 : entry + 28] = (2**31).to_bytes(4, "little")
    office = b"\xd0\xcf\x11\xe0" + bytes(8)
    for data, said in (
        (bytes(bomb), "unpacks to over 500 MB"),
        (office + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        (office, "old Office format"),
        (b"plain words", "Use read for text"),
    ):
        with pytest.raises(Unreadable, match=said):
            read(data)
    (workspace / "cut.docx").write_bytes(word[:2000])
    (workspace / "good.PDF").write_bytes(pdf([(50, 700, "fine")]))
    assert (await call("read_document", path="cut.docx")).text.startswith("cut.docx is damaged")
    assert "No such file" in (await call("read_document", path="none.pdf")).text
    assert (await call("read_document", path="good.PDF")).text == "[Page 1 of 1]\nfine"
    monkeypatch.setattr(child, "SECONDS", 0)
    assert "could not be read within" in (await call("read_document", path="good.PDF")).text


async def test_read_points_to_the_tool_or_to_its_install(call, context, workspace, monkeypatch):
    def offered():
        return [family.name for family in belt.offered(belt.FAMILIES, context)]

    (workspace / "a.pdf").write_bytes(pdf([]))
    (workspace / "pointer.pdf").write_text("oid sha256:0\n")
    assert "Use read_document" in (await call("read", path="a.pdf")).text
    assert "documents" in offered() and not (await call("read", path="pointer.pdf")).failed
    monkeypatch.setattr(documents, "_missing", ["not_installed"])
    assert " openpyxl pypdf python-docx" in (await call("read", path="a.pdf")).text
    assert "documents" not in offered()


def test_a_picture_is_made_fit_for_every_api():
    def seen(image, kind, **options):
        made = picture.read(saved(image.save, kind, **options))
        data = base64.b64decode(made["data"])
        assert len(data) <= picture.MOST_BYTES
        return Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]), made["about"]

    shown, about = seen(Image.new("L", (9000, 30)), "PNG")
    assert shown.size == (1568, 5) and about == "9000×30 pixels, scaled to 1568×5"
    noise = Image.frombytes("RGB", (520, 520), random.Random(1).randbytes(3 * 520**2))
    assert seen(noise, "BMP")[0].format == "JPEG"
    (turned := Image.Exif())[0x0112] = 6
    shown, _ = seen(Image.new("CMYK", (40, 20)), "JPEG", exif=turned)
    assert (shown.size, shown.mode, dict(shown.getexif())) == ((20, 40), "RGB", {})
    red, blue = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    shown, about = seen(red, "GIF", save_all=True, append_images=[blue])
    assert shown.getpixel((0, 0)) == (255, 0, 0) and "first of 2 frames" in about
    for ink, ground in (("black", (255, 255, 255)), ("white", (0, 0, 0))):
        logo = Image.new("RGBA", (8, 8))
        logo.paste(ink, (0, 0, 4, 4))
        assert seen(logo, "PNG")[0].getpixel((7, 7)) == ground
    assert seen(Image.new("I;16", (8, 8), 257 * 100), "PNG")[0].getpixel((0, 0)) == (100,) * 3
    for data, said in ((b"<svg/>", "is not a PNG"), (b"P5 20000 20000 255 ", "100,000,000 pixels")):
        with pytest.raises(Unreadable, match=said):
            picture.read(data)
