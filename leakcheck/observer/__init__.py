"""Watch a real run, and turn what it did into the interpreter's facts."""
