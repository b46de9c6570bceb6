from cw2vec_fast._core.int8_dot_portable import *  # noqa: F403
