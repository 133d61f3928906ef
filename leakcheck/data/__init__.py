"""Read, sample, profile and compare tables."""
