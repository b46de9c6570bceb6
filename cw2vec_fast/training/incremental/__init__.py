"""`--init`: incremental training that preserves the vector space. See docs/continuing.md.

Only the pretrained vectors and counts are used, so all file formats are processed identically.
`pretrained` loads the file, and `vocabulary_match` maps the corpus's words to its rows.
`regularizer` constrains training, `interpolation` combines the pretrained and the trained vectors,
and `extension` builds the resulting model.
"""
