"""One small reader for each format that prescribes its own layout."""
