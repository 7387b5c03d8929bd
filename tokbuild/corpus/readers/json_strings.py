"""A kernel for the usual JSON Lines: an object on each line, with the text in one of its fields.

It checks all of the syntax, and leaves a chunk with anything unusual in it to a general parser.
"""

import numpy as np
from numpy.typing import NDArray

from tokbuild.corpus.block import PADDING, Block, Offsets
from tokbuild.jit import helper, signed, tight_kernel, unsigned
from tokbuild.jit.intrinsics import WINDOW, between, load, lowest_bit, store

Bytes = NDArray[np.uint8]

_TAB, _LF, _CR, _SPACE, _QUOTE, _BACKSLASH, _COMMA, _COLON = b'\t\n\r "\\,:'
_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY = b"{}[]"
_PLUS, _MINUS, _POINT, _ZERO, _NINE, _A, _E, _F, _U = b"+-.09aefu"
_TRUE, _NULL, _FALSE = (int.from_bytes(word, "little") for word in (b"true", b"null", b"false"))
_LOWER_CASE = 0x20
_MAX_DEPTH = 60  # a bit for each level
_SHORTEST_RECORD = len('{"":""}')
_UNUSUAL = -1

# What a backslash and this byte stand for; 0 if nothing.
_ESCAPES = np.zeros(256, np.uint8)
_ESCAPES[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')


def field_strings(chunk: Block, field: str) -> Block | None:
    r"""b'{"id": 1, "text": "a\nb"}' and "text" -> one document of two lines; None if unusual."""
    chunk.data[chunk.size] = _LF  # in the padding; it ends any string or number that is cut short
    texts = bytearray(chunk.size + PADDING)
    offsets = np.empty(chunk.size // _SHORTEST_RECORD + 2, np.int64)
    key = np.frombuffer(bytearray(field.encode(errors="surrogatepass")), np.uint8)
    out = np.frombuffer(texts, np.uint8)
    count = _read_records(chunk.array(), chunk.size, key, _ESCAPES, out, offsets)
    if count == _UNUSUAL:
        return None
    return Block(texts, int(offsets[count]), offsets[: count + 1].copy())


@tight_kernel
def _read_records(
    data: Bytes, size: int, key: Bytes, escapes: Bytes, out: Bytes, offsets: Offsets
) -> int:
    """Decode each record's text into `out`, and return their number."""
    at, count = 0, 0
    offsets[0] = 0
    while at < size:
        byte = data[at]
        if byte == _OPEN_OBJECT:
            at, end = _record(data, at, key, escapes, out, offsets[count])
            if end == _UNUSUAL or (data[at] != _LF and data[at] != _CR):
                return _UNUSUAL
            count += 1
            offsets[count] = end
        elif byte != _LF and byte != _CR and byte != _SPACE and byte != _TAB:
            return _UNUSUAL
        at += 1
    return count


@helper
def _record(
    data: Bytes, at: int, key: Bytes, escapes: Bytes, out: Bytes, free: int
) -> tuple[int, int]:
    """Where the object at data[at] ends, and where its text ends in `out`.

    Every string is decoded to out[free:], and only the text is kept, by moving `free` past it.
    """
    depth, objects = 0, 0  # the lowest bit of `objects` tells whether the innermost level is one
    has_text = False
    while True:
        is_text = False
        if objects & 1:  # a key comes before the value
            if data[at] != _QUOTE:
                return at, _UNUSUAL
            at, end = _string(data, at, escapes, out, free)
            is_text = depth == 1 and end - free == len(key) and _starts_with(out, free, key)
            at = _skip_spaces(data, at)
            if end == _UNUSUAL or data[at] != _COLON or (is_text and has_text):
                return at, _UNUSUAL
            at = _skip_spaces(data, at + 1)
        byte = data[at]
        if byte == _QUOTE:
            at, end = _string(data, at, escapes, out, free)
            if end == _UNUSUAL:
                return at, _UNUSUAL
            if is_text:
                free, has_text = end, True
        elif is_text or depth == _MAX_DEPTH:
            return at, _UNUSUAL
        elif byte == _OPEN_OBJECT or byte == _OPEN_ARRAY:  # noqa: SIM109
            depth, objects = depth + 1, 2 * objects + (1 if byte == _OPEN_OBJECT else 0)
            at = _skip_spaces(data, at + 1)
            if data[at] != _closing(objects):
                continue
        else:
            end = _scalar_end(data, at)
            if end == _UNUSUAL:
                return at, _UNUSUAL
            at = end
        at = _skip_spaces(data, at)
        while data[at] == _closing(objects):
            depth, objects, at = depth - 1, objects >> 1, _skip_spaces(data, at + 1)
            if not depth:
                return at, free if has_text else _UNUSUAL
        if data[at] != _COMMA:
            return at, _UNUSUAL
        at = _skip_spaces(data, at + 1)


@helper
def _string(data: Bytes, at: int, escapes: Bytes, out: Bytes, free: int) -> tuple[int, int]:
    """Decode the string that opens at data[at] to out[free:]. Returns where both end."""
    at += 1
    while True:
        special = between(data, at, 0, _SPACE - 1) | between(data, at, _QUOTE, _QUOTE)
        special |= between(data, at, _BACKSLASH, _BACKSLASH)
        plain = signed(lowest_bit(special)) if special else WINDOW
        for step in range(0, WINDOW, 8):
            store(out, free + step, load(data, at + step))
        at, free = at + plain, free + plain
        if not special:
            continue
        if data[unsigned(at)] == _QUOTE:
            return at + 1, free
        if data[unsigned(at)] != _BACKSLASH:
            return at, _UNUSUAL
        escaped = data[unsigned(at + 1)]
        if escapes[escaped]:
            out[unsigned(free)] = escapes[escaped]
            at, free = at + 2, free + 1
            continue
        code = _code_unit(data, at)
        if 0xD800 <= code < 0xDC00 and 0xDC00 <= _code_unit(data, at + 6) < 0xE000:
            code = 0x10000 + ((code & 0x3FF) << 10 | _code_unit(data, at + 6) & 0x3FF)
            at += 6
        elif code == _UNUSUAL or 0xD800 <= code < 0xE000:
            return at, _UNUSUAL
        at, free = at + 6, _encode(code, out, free)


@helper
def _code_unit(data: Bytes, at: int) -> int:
    r"""b"\u03bd" -> 0x3BD"""
    if data[at] != _BACKSLASH or data[at + 1] != _U:
        return _UNUSUAL
    code = 0
    for index in range(at + 2, at + 6):
        byte = signed(data[unsigned(index)])
        if _ZERO <= byte <= _NINE:
            code = 16 * code + byte - _ZERO
        elif _A <= byte | _LOWER_CASE <= _F:
            code = 16 * code + (byte | _LOWER_CASE) - _A + 10
        else:
            return _UNUSUAL
    return code


@helper
def _encode(code: int, out: Bytes, free: int) -> int:
    """Write a code point as UTF-8, and return where it ends."""
    if code < 0x80:
        out[free] = code
        return free + 1
    following = 1 if code < 0x800 else 2 if code < 0x10000 else 3
    out[free] = (0xFF80 >> following | code >> 6 * following) & 0xFF
    for index in range(1, following + 1):
        out[free + index] = 0x80 | code >> 6 * (following - index) & 0x3F
    return free + following + 1


@helper
def _scalar_end(data: Bytes, at: int) -> int:
    """Where a number, `true`, `false` or `null` ends."""
    word = signed(load(data, at))
    if word & 0xFFFFFFFF == _TRUE or word & 0xFFFFFFFF == _NULL:
        return at + 4
    if word & 0xFFFFFFFFFF == _FALSE:
        return at + 5
    at += 1 if data[at] == _MINUS else 0
    at = at + 1 if data[at] == _ZERO else _digits_end(data, at)
    if at != _UNUSUAL and data[at] == _POINT:
        at = _digits_end(data, at + 1)
    if at != _UNUSUAL and data[at] | _LOWER_CASE == _E:
        has_sign = data[at + 1] == _PLUS or data[at + 1] == _MINUS
        at = _digits_end(data, at + (2 if has_sign else 1))
    return at


@helper
def _digits_end(data: Bytes, start: int) -> int:
    at = start
    while _ZERO <= data[at] <= _NINE:
        at += 1
    return at if at > start else _UNUSUAL


@helper
def _skip_spaces(data: Bytes, at: int) -> int:
    while data[at] == _SPACE or data[at] == _TAB:
        at += 1
    return at


@helper
def _closing(objects: int) -> int:
    return _CLOSE_OBJECT if objects & 1 else _CLOSE_ARRAY


@helper
def _starts_with(text: Bytes, at: int, key: Bytes) -> bool:
    for index in range(len(key)):  # noqa: SIM110
        if text[at + index] != key[index]:
            return False
    return True
