"""The statistics behind the column verdicts."""
