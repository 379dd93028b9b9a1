"""The integer program: expressions with proven ranges, and the stages that models lower to."""
