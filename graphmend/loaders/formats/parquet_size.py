"""How large a Parquet file is once it is read. A few bytes may stand for a million cells, or for one text in each."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from graphmend.graph_schema.spill import Content
from graphmend.loaders.limits import check_columns, check_expansion, most_unpacked

CELL_BYTES = 8
"""The least that a cell takes in a table, even an empty one."""
BATCH_ROWS = 65_536


def check_size(name: str, content: Content) -> None:
    metadata = pq.read_metadata(pa.BufferReader(content))
    check_columns(name, metadata.num_columns)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    chunks = [(place, group.column(place)) for group in groups for place in range(group.num_columns)]
    cells = sum(chunk.num_values * max(CELL_BYTES, metadata.schema.column(place).length) for place, chunk in chunks)
    size = max(cells, CELL_BYTES * metadata.num_rows)
    check_expansion(name, len(content), max(size, sum(chunk.total_uncompressed_size for _, chunk in chunks)))
    texts = [chunk for _, chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    if size + sum(chunk.num_values * chunk.total_uncompressed_size for chunk in texts) <= most_unpacked(len(content)):
        return
    # Texts are measured in a dictionary, which holds each once. Those that share their starts cannot be read into
    # one, so they are read a few at a time.
    deltas = [chunk for chunk in texts if any(encoding.startswith("DELTA") for encoding in chunk.encodings)]
    longest = max((chunk.total_uncompressed_size for chunk in deltas), default=1)
    paths = {chunk.path_in_schema for chunk in texts}
    in_dictionaries = paths - {chunk.path_in_schema for chunk in deltas}
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=list(in_dictionaries))
    for group in range(len(groups)):  # a batch cannot span the dictionaries of two
        for path in paths:
            rows = BATCH_ROWS if path in in_dictionaries else most_unpacked(len(content)) // longest
            for batch in file.iter_batches(min(rows, BATCH_ROWS), [group], [path], use_threads=False):
                check_expansion(name, len(content), size := size + sum(map(_text_bytes, batch.columns)))


def _text_bytes(array: pa.Array) -> int:
    if isinstance(array, pa.ExtensionArray):
        return _text_bytes(array.storage)
    if isinstance(array, pa.DictionaryArray):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py())
    if isinstance(array, pa.StructArray):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)
