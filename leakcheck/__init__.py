"""Can this machine-learning score be trusted?"""
