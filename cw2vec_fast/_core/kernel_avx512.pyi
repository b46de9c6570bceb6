from cw2vec_fast._core.kernel_portable import multiply_csr_dense as multiply_csr_dense
from cw2vec_fast._core.kernel_portable import train_chunks as train_chunks
from cw2vec_fast._core.kernel_portable import train_pairs as train_pairs
from cw2vec_fast._core.kernel_portable import update_word_rows as update_word_rows
