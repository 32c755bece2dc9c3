"""Reads PDFs with Poppler, as a viewer would, and makes PDFs and pictures."""

import io
import re
import subprocess

from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas


def picture(colour="red", size=(300, 100), format="PNG", mode="RGB", **options):
    Image.new(mode, size, colour).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def pdf(*pages, **options):
    """Each page is a line of text, or a function that draws on ReportLab's canvas."""
    canvas = Canvas(file := io.BytesIO(), **options)
    for page in pages:
        page(canvas) if callable(page) else canvas.drawString(50, 700, page)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def scan(canvas):
    canvas.drawImage(ImageReader(io.BytesIO(picture())), 0, 0, 595, 842)


def _poppler(*command, pdf):
    done = subprocess.run(command, input=pdf, capture_output=True, check=True)
    assert not done.stderr
    return done.stdout


def copied(pdf):
    """Without the marks of direction that Poppler adds."""
    text = _poppler("pdftotext", "-", "-", pdf=pdf).decode()
    return " ".join(re.sub("[\u202a-\u202c]", "", text).split())


def words_on(pdf):
    """Each word with its left, top and right in points. Arabic is spelled from the left."""
    page = _poppler("pdftotext", "-bbox", "-", "-", pdf=pdf).decode()
    found = re.findall(r'<word xMin="(.+?)" yMin="(.+?)" xMax="(.+?)".*?>(.*?)</word>', page)
    return [(word, float(left), float(top), float(right)) for left, top, right, word in found]


def first_page(pdf):
    """As a picture, with a pixel for each point."""
    return Image.open(io.BytesIO(_poppler("pdftoppm", "-r", "72", "-l", "1", "-", pdf=pdf)))
