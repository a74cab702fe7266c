"""Corrupts a file's bytes, to simulate a failing disk."""

SECTOR_BYTES = 512


def flip_bit(data, offset, bit=0):
    return data[:offset] + bytes([data[offset] ^ 1 << bit]) + data[offset + 1 :]


def zero_sector(data, offset, _=None):
    start = offset - offset % SECTOR_BYTES
    return data[:start] + bytes(SECTOR_BYTES) + data[start + SECTOR_BYTES :]
