"""What operators, subscripts, fits and unknown calls do to values."""
