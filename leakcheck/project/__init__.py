"""Find a project's files, and read its scripts, notebooks and stored outputs."""
