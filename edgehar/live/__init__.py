"""The serial loop: record a board's samples, and watch a model decide on them."""
