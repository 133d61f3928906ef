"""The parts of a replay: the data, its rows, its features, the model and the score."""
