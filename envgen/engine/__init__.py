"""The container engine. This is the only package that imports the Docker SDK and testcontainers.

`Engine._api` and `Engine._client` are private to the package, and not to their class.
"""
