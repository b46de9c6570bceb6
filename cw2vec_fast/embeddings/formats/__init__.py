"""Read word2vec files, and write them and the other export formats."""

from cw2vec_fast.embeddings.formats.names import list_output_paths, select_format
from cw2vec_fast.embeddings.formats.reading import read_vectors
from cw2vec_fast.embeddings.formats.writing import write_rows, write_vectors

__all__ = ["list_output_paths", "read_vectors", "select_format", "write_rows", "write_vectors"]
