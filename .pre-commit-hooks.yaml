- id: leakcheck
  name: leakcheck
  description: Find data leaks and misleading scores in machine-learning code and tables.
  entry: leakcheck check --hook
  language: python
  # Parquet and JSON Lines have no type tag. Settings files count: they can hold a feature list.
  files: |
    (?ix)\.(
      py|ipynb|json|ya?ml|toml|ini|cfg|dvc|sql
      |parquet|parq|pq|feather|arrow|xlsx|xlsm|xls|db|sqlite3?
      |(csv|tsv|tab|jsonl|ndjson)(\.(gz|bz2|xz|zst|zip))?
    )$
  require_serial: true
