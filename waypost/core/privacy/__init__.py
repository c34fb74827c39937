"""A Space's privacy rules. They run before storage, so nothing downstream ever holds the matched text."""
