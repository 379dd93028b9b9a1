"""Build exports and run them: on the host and on emulated chips."""
