"""Making the image of a lock entry: from layers, or through the standalone Dockerfile."""
