"""Recordings: reading them, and turning them into int16 streams."""
