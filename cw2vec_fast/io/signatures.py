"""The table of file signatures, which identify a binary format from a file's first bytes."""

import re
from typing import NamedTuple

HEAD_BYTES = 512


class Signature(NamedTuple):
    """A format's description in messages, and a pattern that matches at offset 0."""

    description: str
    pattern: bytes


# The first match wins. A tar archive starts with a file name, which may match a later pattern.
SIGNATURES = {
    "tar": Signature("a tar archive", rb".{257}ustar(\x0000|  \0)"),
    "zip": Signature("a zip archive or an Office file", rb"PK(\x03\x04|\x05\x06)"),
    "parquet": Signature("a Parquet file", rb"PAR1\x15"),
    "gz": Signature("a compressed file (gzip)", rb"\x1f\x8b"),
    "bz2": Signature("a compressed file (bzip2)", rb"BZh[1-9]"),
    "xz": Signature("a compressed file (xz)", rb"\xfd7zXZ\0"),
    # pzstd starts with a skippable frame.
    "zst": Signature("a compressed file (zstd)", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
    "lz4": Signature("a compressed file (LZ4)", rb"\x04\x22\x4d\x18"),
    "lzw": Signature("a compressed file (Unix compress)", rb"\x1f\x9d"),
    "7z": Signature("a 7z archive", rb"7z\xbc\xaf"),
    "rar": Signature("a RAR archive", rb"Rar!\x1a"),
    "ole": Signature("an old Word or Excel file", rb"\xd0\xcf\x11\xe0"),
    "pdf": Signature("a PDF file", rb"%PDF-"),
    "image": Signature("an image", rb"\x89PNG\r|\xff\xd8\xff|GIF8[79]a"),
    # The JSON header's length as a 64-bit integer, then the header.
    "safetensors": Signature("a model or checkpoint", rb'.{4}\0{4}\{"'),
    "pickle": Signature("a Python pickle, such as a gensim model", rb"\x80[\x02-\x05]"),
    "fasttext": Signature("a fastText model", rb"\xba\x16\x4f\x2f"),
    # Without a magic number: dim, five settings, loss and model (1 to 3), four settings, `t`,
    # then four counts.
    "fasttext_legacy": Signature(
        "a fastText model",
        rb"..\0\0(...\0){5}([\1-\3]\0{3}){2}.{4}(..\0\0){2}.{12}(...[\0-\x0f]){3}.{6}\0\0",
    ),
    "word2vec": Signature("a binary vector file", rb"\d+ \d+\n[^ \n]* .{0,500}?[\0-\x08\x0e-\x1a]"),
    "numpy": Signature("a NumPy array", rb"\x93NUMPY"),
    "arrow": Signature("an Arrow file", rb"ARROW1|\xff{4}.{2}\0\0"),
    "hdf5": Signature("an HDF5 file", rb"\x89HDF"),
    "sqlite": Signature("a SQLite database", rb"SQLite format 3\0"),
    "sogou": Signature("a Sogou input method's dictionary", rb"\x40\x15\0\0"),
    "elf": Signature("an executable", rb"\x7fELF"),
}


def detect_format(head: bytes, *formats: str) -> str | None:
    """Identify a binary format.

    Args:
        head: The file's first bytes. `HEAD_BYTES` are enough for every format.
        *formats: The keys of `SIGNATURES` to test, or all of them if none is specified.

    Returns:
        The first key whose pattern matches, or None.
    """
    keys = formats or SIGNATURES
    return next((key for key in keys if re.match(SIGNATURES[key].pattern, head, re.DOTALL)), None)
