"""An image as values: the plan of what it holds, the hash of its inputs, and its layers and settings."""
