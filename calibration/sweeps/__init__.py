"""Fits the network that gives a trial's chance and says whether it is worth finishing."""
