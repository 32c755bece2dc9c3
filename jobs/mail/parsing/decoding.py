"""Undoing what mail does to text and files: character sets, encoded words, transfer encodings."""

import binascii
import codecs
import re
from contextlib import suppress
from email.message import Message
from encodings.aliases import aliases

import webencodings

# Labels mean what they mean to a browser, which reads each as the wider set that senders really
# use. Python's codecs of these names are narrower than a browser's.
_WIDER = {"gbk": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949", "big5": "cp950"}
# Character sets that mail has and the web does not, such as UTF-7, by each of Python's names.
_PYTHON_CODECS = aliases | {codec: codec for codec in aliases.values()}
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")  # PostgreSQL refuses these in text
_ENCODED_WORD = re.compile(r"=\?([^?\s*]++)[^?\s]*+\?([bqBQ])\?([ ->@-~]*+)\?=")
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64))
_AFTER_PADDING = re.compile(rb"(?<==)\r?\n")


def decode_text(data: bytes, charset: str = "") -> str:
    """Text that can be stored. Bytes that make no sense in the character set become U+FFFD."""
    return _UNSTORABLE.sub("", _decode(data, charset.strip().lower())).removeprefix("\ufeff")


def decode_words(value: str) -> str:
    """Neighbouring encoded words are decoded together, since a character may span two."""
    pieces: list[str] = []
    pending, charset, end = bytearray(), "", 0
    for word in _ENCODED_WORD.finditer(value):
        gap = value[end : word.start()]
        if end and gap.isspace():
            gap = ""
        if gap or word[1].lower() != charset or charset.startswith("utf-7"):
            pieces += decode_text(bytes(pending), charset), gap
            pending, charset = bytearray(), word[1].lower()
        data = word[3].encode()
        pending += _base64(data) if word[2] in "bB" else binascii.a2b_qp(data, header=True)
        end = word.end()
    return "".join([*pieces, decode_text(bytes(pending), charset), value[end:]])


def decode_transfer(body: bytes, encoding: str) -> bytes:
    if encoding == "base64":
        return _padded_base64(body)
    if encoding == "quoted-printable":
        return binascii.a2b_qp(re.sub(rb"=[ \t]++(?=\r?\n)", b"=", body))
    if "uue" in encoding:
        message = Message()
        message["Content-Transfer-Encoding"] = "uuencode"
        message.set_payload(body.decode("ascii", "surrogateescape"))
        decoded = message.get_payload(decode=True)
        return decoded if isinstance(decoded, bytes) else body
    return body


def _padded_base64(body: bytes) -> bytes:
    """After the padding may come more base64, from a sender that pads each line, or a footer."""
    first, _, rest = body.partition(b"=")
    if rest.translate(None, _BASE64 + b"=\r\n"):
        return _base64(first)
    return (
        b"".join(map(_base64, _AFTER_PADDING.split(body)))
        if rest.strip(b"=\r\n")
        else _base64(first)
    )


def _base64(data: bytes) -> bytes:
    digits = data.translate(None, _NOT_BASE64)
    whole = digits[:-1] if len(digits) % 4 == 1 else digits  # one digit alone holds no byte
    return binascii.a2b_base64(whole + b"==")


def _decode(data: bytes, charset: str) -> str:
    web = webencodings.lookup(charset) if charset.isascii() else None
    name = web.name if web else ""
    if name == "iso-2022-jp":
        return data.decode("iso2022_jp_ext", "vendor-jis")
    if name in _WIDER:
        return data.decode(_WIDER[name], "replace")
    if web and name not in ("replacement", "utf-16le") and "ascii" not in charset:
        return str(web.codec_info.decode(data, "replace")[0])
    codec = _PYTHON_CODECS.get(charset.replace("-", "_"), "ascii")
    if codec != "ascii":
        # Some of Python's codecs are not for text, and ISO-2022-JP-2's fails on a faulty escape.
        with suppress(LookupError, UnicodeError, RuntimeError):
            return data.decode(codec, "replace")
    try:  # nothing usable is declared, so it is one of the two that senders assume
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _vendor_jis(error: UnicodeError) -> tuple[str, int]:
    """Japanese Windows adds signs such as № and ①. JIS X 0213 has them in the same places."""
    assert isinstance(error, UnicodeDecodeError)
    shifted = bytes(byte | 0x80 for byte in error.object[error.start : error.end])
    return shifted.decode("euc_jis_2004", "replace"), error.end


codecs.register_error("vendor-jis", _vendor_jis)
