"""One entry's run, and the register of what known calls mean."""
