"""From a study to findings: prepare, check, judge."""
