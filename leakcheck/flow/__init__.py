"""The abstract interpreter, and the facts that it emits."""
