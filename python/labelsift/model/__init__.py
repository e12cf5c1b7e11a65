"""Plain typed data, which every other layer shares."""
