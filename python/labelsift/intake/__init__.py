"""From the objects that people hold in Python to a study and its design."""
