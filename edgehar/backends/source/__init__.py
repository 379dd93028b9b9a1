"""C and Java source, from one printer with two dialects."""
