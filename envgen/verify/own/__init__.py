"""Operators of a profile's own. Their code runs in the image; the host draws the inputs and judges the numbers."""
