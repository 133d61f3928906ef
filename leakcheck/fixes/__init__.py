"""The edits that rules propose. The engine checks each one before it is offered."""
