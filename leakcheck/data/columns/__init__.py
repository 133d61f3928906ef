"""The statistics behind the verdicts on columns."""
