"""Text for other tools: the Dockerfile and the other formats, workflows and pages. The only package that uses Jinja."""
