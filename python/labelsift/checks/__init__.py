"""The names behind the core's checks: of the features that assays share."""
