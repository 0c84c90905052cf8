"""The flags of provisional REF alleles in a pgen's header, which Pgenlib does not expose.

PLINK 2 sets a variant's flag if its source, such as a bed, did not name the reference allele.
"""

from pathlib import Path

import numpy as np

FORMAT_BYTE_OFFSET = 11  # after the magic number, the storage mode and two counts
BED_MODE = 0x01
FIXED_WIDTH_MODES = (0x02, 0x03, 0x04)
EXTERNAL_INDEX_MODES = (0x20, 0x21)  # whose header is in a .pgen.pgi file
# Values of the format byte's bits 6 and 7. With the other two, the header marks no variant.
ALL_PROVISIONAL = 2
EXPLICIT_FLAGS = 3
BLOCK_VARIANTS = 2**16
BLOCK_OFFSET_BYTES = 8


def read_provisional_flags(path: Path, variant_count: int) -> np.ndarray:
    """Return a mask of the variants whose REF is provisional, for a file that Pgenlib accepts."""
    with path.open("rb") as file:
        mode = file.read(3)[2]
    if mode == BED_MODE:
        return np.broadcast_to(True, variant_count)
    with Path(f"{path}.pgi" if mode in EXTERNAL_INDEX_MODES else path).open("rb") as file:
        file.seek(FORMAT_BYTE_OFFSET)
        format_byte = file.read(1)[0]
        if format_byte >> 6 != EXPLICIT_FLAGS:
            return np.broadcast_to(format_byte >> 6 == ALL_PROVISIONAL, variant_count)
        has_index = mode not in FIXED_WIDTH_MODES
        block_starts = range(0, variant_count, BLOCK_VARIANTS)
        if has_index:
            file.seek(BLOCK_OFFSET_BYTES * len(block_starts), 1)
        packed_flags = bytearray()
        for start in block_starts:
            block_size = min(BLOCK_VARIANTS, variant_count - start)
            if has_index:
                file.seek(_count_index_bytes(format_byte, block_size), 1)
            packed_flags += file.read(-(-block_size // 8))
    flags = np.unpackbits(np.frombuffer(packed_flags, np.uint8), None, variant_count, "little")
    return flags.view(bool)


def _count_index_bytes(format_byte: int, block_size: int) -> int:
    """Return the size of a block's record types, record lengths and allele counts."""
    type_bits = 8 if format_byte & 4 else 4
    length_bytes = 1 + (format_byte & 3)
    allele_count_bytes = format_byte >> 4 & 3
    return -(-block_size * type_bits // 8) + block_size * (length_bytes + allele_count_bytes)
