"""Places, errors, atomic writes and masking: what every other package stands on."""
