"""Bytes to text."""

import chardet


def encoding_of(sample: bytes) -> str:
    return chardet.detect(sample)["encoding"] or "utf-8"


def decode(content: bytes) -> str:
    return content.decode(encoding_of(content), errors="replace")
