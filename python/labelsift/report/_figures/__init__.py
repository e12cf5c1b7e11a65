"""The figures, as plain data for plotly."""
