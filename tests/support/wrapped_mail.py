"""Builds mail whose files are wrapped: in another email, in winmail.dat, or by S/MIME."""

import base64
import struct
import subprocess

import trustme

PDF = b"%PDF-1.4\r\n\x00\xff invoice\n\x00\x00"


def part(kind, content, name=None):
    named = f'Content-Disposition: attachment; filename="{name}"\r\n' if name else ""
    head = f"Content-Type: {kind}\r\n{named}".encode()
    if kind.startswith("message/"):
        return head + b"\r\n" + content
    return head + b"Content-Transfer-Encoding: base64\r\n\r\n" + base64.encodebytes(content)


def multipart(*parts, kind="mixed"):
    boundary = b"%x-" % sum(map(len, parts))
    head = b"Content-Type: multipart/%s; boundary=%s\r\n" % (kind.encode(), boundary)
    line = b"\r\n--" + boundary
    return head + b"".join(line + b"\r\n" + each for each in parts) + line + b"--\r\n"


def sent(entity):
    return b"From: ann@customer.example\r\nSubject: Invoice\r\nMessage-ID: <1@x>\r\n" + entity


INVOICE = multipart(part("text/plain", b"Please pay"), part("application/pdf", PDF, "invoice.pdf"))


def attribute(name, data, level=2):
    return struct.pack("<BII", level, name, len(data)) + data + struct.pack("<H", sum(data) % 65536)


def properties(*given):
    """Each is a type, an id and bytes."""
    listed = struct.pack("<I", len(given))
    for kind, name, data in given:
        size = b"" if kind == 3 else struct.pack("<II", 1, len(data))
        listed += struct.pack("<HH", kind, name) + size + data + bytes(-len(data) % 4)
    return listed


def tnef_file(short_name, content=None, *given):
    listed = attribute(0x69002, bytes(14)) + attribute(0x18010, short_name + b"\0")
    listed += b"" if content is None else attribute(0x6800F, content)
    return listed + attribute(0x69005, properties(*given))


def winmail(*attributes, code_page=1252):
    opening = attribute(0x89006, b"\0\0\1\0", 1)
    opening += attribute(0x69007, struct.pack("<II", code_page, 0), 1)
    return b"\x78\x9f\x3e\x22\x01\x00" + opening + b"".join(attributes)


def openssl_cms(folder, content, action, *options):
    """What OpenSSL makes of the content, with a certificate of its own."""
    key = folder / "signer.pem"
    trustme.CA().issue_cert("ann@customer.example").private_key_and_cert_chain_pem.write_to_path(
        key
    )
    whose = ["-signer" if action == "-sign" else "-recip", key]
    command = ["openssl", "cms", action, "-binary", *whose, *options]
    return subprocess.run(command, input=content, capture_output=True, check=True).stdout
