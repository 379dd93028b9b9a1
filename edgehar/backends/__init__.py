"""Run or print the integer program. Back ends know no feature or model family by name."""
