"""Around the model: the trigger that picks windows, and the decoder that makes events."""
