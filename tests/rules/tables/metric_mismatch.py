def tables(folder):
    rows = ["1,1"] * 34 + ["1,0"] * 16 + ["0,1"] * 12 + ["0,0"] * 138
    (folder / "predictions.csv").write_text("\n".join(["y_true,y_pred", *rows]))
