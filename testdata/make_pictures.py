"""Writes turned.png and turned.jpg: one grey row of two pixels, which Exif turns into a column."""
import pathlib
import struct
import zlib

EXIF = b"MM\0\x2a" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def segment(marker, data):
    return bytes([0xFF, marker]) + struct.pack(">H", len(data) + 2) + data


def table_of_one_code(number):
    return segment(0xC4, bytes([number, 1]) + bytes(16))


here = pathlib.Path(__file__).parent
(here / "turned.png").write_bytes(
    b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIBBBBB", 2, 1, 8, 0, 0, 0, 0)) + chunk(b"eXIf", EXIF)
    + chunk(b"IDAT", zlib.compress(b"\0\x0a\x14")) + chunk(b"IEND", b""))
(here / "turned.jpg").write_bytes(
    b"\xff\xd8" + segment(0xE1, b"Exif\0\0" + EXIF) + segment(0xDB, b"\0" + b"\1" * 64)
    + segment(0xC0, struct.pack(">BHHBBBB", 8, 1, 2, 1, 1, 0x11, 0)) + table_of_one_code(0x00) + table_of_one_code(0x10)
    + segment(0xDA, bytes([1, 1, 0, 0, 63, 0])) + b"\x3f\xff\xd9")
