"""Testing an encoding: whether it is right, how strongly it propagates, and how large it is."""
