"""Writers: a :class:`~labelsift.model._result.Result` goes in, text and files come out."""
