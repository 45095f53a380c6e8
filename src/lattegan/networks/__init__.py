"""PyTorch modules: tensors in, tensors out, no I/O.

Shape letters: B batch, C channels, D width, H rows, W columns, L words, N objects, K kinds, T traits, E edits.
"""
