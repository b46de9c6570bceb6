"""Lookup tables for the losses: alias sampling and Huffman paths."""

from libc.stdint cimport int32_t, int64_t, uint32_t

import numpy as np


def build_alias_table(weights):
    """Return Walker's alias table for `weights`, as a uint32 (threshold, alias) row per item.

    A sampler picks a row uniformly. It returns that row's item if a random uint32 is below the
    threshold, and the alias otherwise.
    """
    cdef double[::1] scaled = weights * (len(weights) / weights.sum())
    cdef Py_ssize_t count = scaled.shape[0], small, large
    result = np.zeros((count, 2), np.uint32)
    result[:, 1] = np.arange(count)
    cdef uint32_t[:, ::1] table = result
    # Items with a scaled weight below 1 come first, and each takes the remainder from a large item.
    # A large item whose weight drops below 1 is then processed as a small item.
    cdef int64_t[::1] order = np.argsort(np.asarray(scaled) >= 1, kind="stable")
    large = np.count_nonzero(np.asarray(scaled) < 1)
    for small in range(count):
        if large == count or small == large:
            break
        table[order[small], 0] = <uint32_t>(scaled[order[small]] * 4294967295.0)
        table[order[small], 1] = order[large]
        scaled[order[large]] -= 1 - scaled[order[small]]
        large += scaled[order[large]] < 1
    return result


def build_huffman_paths(counts):
    """Return the Huffman path of each item of `counts`, as the CSR arrays (indptr, paths).

    A path starts at the root, which is node 0. Each entry is `2 * node + label`.
    """
    cdef Py_ssize_t leaf_count = len(counts), leaf = 0, internal_node = leaf_count
    cdef Py_ssize_t node, child, entry
    cdef Py_ssize_t root = 2 * leaf_count - 2
    cdef int64_t[::1] order = np.argsort(counts, kind="stable")
    cdef double[::1] weights = np.concatenate([counts, np.zeros(leaf_count)])
    cdef int64_t[::1] parent_edges = np.zeros(2 * leaf_count, np.int64)
    cdef int label
    for node in range(leaf_count, root + 1):
        for label in range(2):
            if leaf < leaf_count and (
                internal_node == node or weights[order[leaf]] <= weights[internal_node]
            ):
                child = order[leaf]
                leaf += 1
            else:
                child = internal_node
                internal_node += 1
            weights[node] += weights[child]
            parent_edges[child] = 2 * (root - node) + label
    depth_array = np.zeros(2 * leaf_count, np.int64)
    cdef int64_t[::1] depths = depth_array
    for node in range(root - 1, -1, -1):
        depths[node] = depths[root - parent_edges[node] // 2] + 1
    indptr_array = np.concatenate([[0], np.cumsum(depth_array[:leaf_count])])
    cdef int64_t[::1] indptr = indptr_array
    path_array = np.empty(indptr[leaf_count], np.int32)
    cdef int32_t[::1] paths = path_array
    for leaf in range(leaf_count):
        node = leaf
        for entry in range(indptr[leaf + 1] - 1, indptr[leaf] - 1, -1):
            paths[entry] = parent_edges[node]
            node = root - parent_edges[node] // 2
    return indptr_array, path_array
