def tables(folder):
    states = ["healthy"] * 190 + ["failed"] * 10
    files = {
        "machines.csv": ["state,vibration", *(f"{s},{9 if s == 'failed' else 2}" for s in states)],
        "always_healthy.csv": ["y_true,y_pred", *(f"{state},healthy" for state in states)],
        "by_vibration.csv": ["y_true,y_pred", *(f"{state},{state}" for state in states)],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines))
