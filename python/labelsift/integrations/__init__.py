"""labelsift inside other libraries."""
