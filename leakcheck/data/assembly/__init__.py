"""The table that reaches a model, made by pandas from the recipes in the facts."""
